-- More are defined in Python: file_name(), category_separator(usual), is_known(type), is_purchase(type),
-- is_money(type) and is_placeholder(id).

-- Texts without their padding and without blanks, or null if none is left.
CREATE OR REPLACE MACRO tidy(texts) AS
    nullif(list_filter(list_transform(texts, lambda raw: trim(raw)), lambda trimmed: trimmed != ''), []);

-- A JSON array, or values with the separator between them. A backslash keeps a comma within its value.
CREATE OR REPLACE MACRO parts(cell, separator) AS tidy(coalesce(
    CASE WHEN starts_with(cell, '[') THEN try_cast(try_cast(cell AS JSON) AS VARCHAR[]) END,
    list_transform(split(replace(cell, '\,', chr(1)), separator), lambda part: replace(part, chr(1), ','))));

CREATE OR REPLACE MACRO at_commas(cell) AS parts(cell, ',');

-- Shops and their feeds leave these escapes of HTML in plain text.
CREATE OR REPLACE MACRO unescaped(cell) AS replace(replace(cell, '&gt;', '>'), '&amp;', '&');

-- 'Home > Jugs' is also in 'Home' and in 'Jugs'.
CREATE OR REPLACE MACRO with_levels(paths) AS tidy(flatten(list_transform(
    list_transform(paths, lambda escaped: unescaped(escaped)),
    lambda path: split(path, '>') || [CASE WHEN '>' IN path THEN path END])));

-- The start of a description, which is all that ranking reads, without its markup.
CREATE OR REPLACE MACRO prose(html) AS
    nullif(left(trim(unescaped(regexp_replace(html, '(<[^>]*>|&nbsp;|\\n|\s)+', ' ', 'g'))), 1000), '');

-- Shops put an apostrophe before a cell that a spreadsheet would change.
CREATE OR REPLACE MACRO unguarded(cell) AS nullif(regexp_replace(cell, '^''', ''), '');

-- An object of options such as size, from a list of their names and one of their values.
CREATE OR REPLACE MACRO options(labels, contents) AS ('{' || coalesce(array_to_string(list_transform(
    list_filter(list_zip(labels, contents), lambda pair: pair[1] NOT NULL AND pair[2] NOT NULL),
    lambda pair: to_json(lower(trim(pair[1]))) || ':' || to_json(pair[2])), ','), '') || '}')::JSON;

-- The same from a cell such as 'color=Red,size=S', for these names only.
CREATE OR REPLACE MACRO named_values(cell, labels) AS options(labels, list_transform(labels, lambda label:
    nullif(trim(regexp_extract(cell, '(?:^|,)' || label || '=(.*?)(?:,\w+=|$)', 1), '"'), '')));

-- Of 'Size:select:0,Color:color:1', the list of 'Size' and 'Color'.
CREATE OR REPLACE MACRO before_colons(cell) AS tidy(regexp_extract_all(cell, '([^:]+)(?::[^,|]*[,|]?|$)', 1));

-- What is worked out for a row, as worked out for its parent.
CREATE OR REPLACE MACRO of_parent(field, line, parent_line) AS
    any_value(field) FILTER (line = parent_line) OVER (PARTITION BY parent_line);

-- An item whose id is its family's name is the parent, and in no list. So a family that is named after one of its
-- variants needs another name.
CREATE OR REPLACE MACRO family_name(product, variant) AS product || CASE
    WHEN bool_or(variant = product) OVER (PARTITION BY product)
        AND bool_or(variant != product) OVER (PARTITION BY product) THEN ' group' ELSE '' END;

-- A variant with no SKU goes by the name that Shopify's orders give it.
CREATE OR REPLACE MACRO shopify_id(sku, title, choices) AS coalesce(unguarded(sku), title || coalesce(
    ' - ' || nullif(array_to_string(list_filter(choices, lambda choice: choice != 'Default Title'), ' / '), ''), ''));

CREATE OR REPLACE MACRO moment(cell) AS
    try_cast(regexp_replace(cell, '(T\d\d:\d\d)([-+Z]|$)', '\1:00\2') AS TIMESTAMPTZ);

-- Magento writes dates as 11/24/25.
CREATE OR REPLACE MACRO short_date(cell) AS coalesce(try_strptime(cell, '%m/%d/%y')::DATE::VARCHAR, cell);

-- Either end may be missing. A last day with no time counts whole.
CREATE OR REPLACE MACRO is_now(starts, ends) AS
    coalesce(moment(starts) <= now(), true)
    AND coalesce(now() < moment(ends) + to_days((':' NOT IN ends)::INTEGER), true);

-- Why a tracker's event is of no use, if it is not.
CREATE OR REPLACE MACRO why_unusable(who, what, event) AS CASE
    WHEN what IS NULL THEN 'with no item' || coalesce(', of type ''' || left(lower(event), 80) || '''', '')
    WHEN who IS NULL THEN 'with no user'
    WHEN NOT is_known(event) THEN 'of type ''' || left(lower(event), 80) || ''', which RATHER_EVENT_ALIASES can name'
END;

CREATE OR REPLACE MACRO is_refund(name) AS is_money(name) AND NOT is_purchase(name);

CREATE OR REPLACE MACRO real_id(id) AS CASE WHEN NOT is_placeholder(trim(id)) THEN id END;

-- The text of one of GA4's `event_params`.
CREATE OR REPLACE MACRO event_parameter(parameters, name) AS list_filter(
    json_extract(try_cast(parameters AS JSON), '$[*]')::JSON[], lambda parameter: (parameter ->> 'key') = name
)[1] ->> '$.value.string_value';
