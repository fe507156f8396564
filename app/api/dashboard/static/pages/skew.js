export const skew=()=>null
