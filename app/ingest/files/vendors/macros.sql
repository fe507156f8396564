-- Five more depend on the import: file_name(), category_separator(usual), is_known(type), is_purchase(type) and
-- is_money(type).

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

-- An object with one attribute, or with none if either part is missing.
CREATE OR REPLACE MACRO attribute(label, content) AS
    CASE WHEN label NOT NULL AND content NOT NULL THEN json_object(lower(label), content) ELSE json_object() END;

CREATE OR REPLACE MACRO moment(cell) AS
    try_cast(regexp_replace(cell, '(T\d\d:\d\d)([-+Z]|$)', '\1:00\2') AS TIMESTAMPTZ);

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
