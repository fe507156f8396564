"""How taste, trend and a user's habits add up to one score, and how that is learned."""
