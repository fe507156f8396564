"""Where each field of a file comes from: the user's flag, or else a known export's mapping, or else the header."""

import re
from dataclasses import replace

from app.errors import InvalidError
from app.ingest.files.cells.paths import Paths
from app.ingest.files.headers import Place, Wanted
from app.ingest.files.mapping import Mapping
from app.ingest.files.names import listed, plain
from app.ingest.files.options import Options
from app.ingest.files.readers.columns import Column
from app.ingest.files.readers.scratch import Scratch, identifier, literal
from app.ingest.files.vendors import matches

_OWN_COLUMNS = r"COLUMNS('^(c|own_c|member)\d+$')"


class Selection:
    """If the file `is_reshaped`, `cells` gains the columns that were worked out, and `left_out` and `note`."""

    def __init__(self, scratch: Scratch, wanted: Wanted, mapping: Mapping, paths: Paths, options: Options) -> None:
        self._scratch, self._mapping, self._paths = scratch, mapping, paths
        self._export = export = mapping.export
        names = [column.name for column in paths.columns]
        given = {field for field, choice in wanted.chosen.items() if choice is not None}
        constants = {"type": Column("", literal(options.type), origin="--type")} if options.type else {}
        settled = given | constants.keys() | ({"available"} if options.available_where else set())
        self.unmapped: dict[str, Column] = {}
        """For each field that the mapping supplies, the column that its header alone would give, if there is one."""
        templates = self._choose_templates(wanted, names, settled)
        self._kept = set(map(plain, options.kept_columns))
        if unknown := [name for name in options.kept_columns if plain(name) not in map(plain, names)]:
            raise InvalidError(f"found no column {listed(unknown)} (--keep-column) among {listed(names)}.")
        places = wanted.locate(names, supplied=templates.keys() | (settled - given))
        places = {field: place for field, place in places.items() if field in given or self._is_wanted(names[place.n])}
        self._taken = {place.n for place in places.values() if not place.steps}

        self.columns = {field: self._column(field, place, field in given) for field, place in places.items()}
        self.columns |= constants
        if paths.lists and wanted.fields[0].name == "item_id":
            # Each member is an item, such as a variant, and what it holds describes that item.
            self._taken |= {n for n, column in enumerate(paths.columns) if paths.is_in_member(column)}
            paths.add_members_fields(self._taken)
        if paths.lists and (value := self.columns.get("value")) and not paths.is_in_member(value):
            raise InvalidError(
                f"{value.name!r} stands outside the list that gives the rows, so it would count once for each member."
                " Give --value-column a path into that list, or '' for none."
            )
        self.mapped = templates.keys()
        self._read = {place.n for place in places.values()}
        self._added: dict[str, Column] = {}
        self.is_reshaped = bool(export.name or paths.lists or any(place.steps for place in places.values()))
        if self.is_reshaped:
            self._work_out([field.name for field in wanted.fields], templates)

    def attributes(self) -> dict[str, Column]:
        """What the mapping adds, and then each named column that is no field."""
        own = {
            column.name: column
            for n, column in enumerate(self._paths.columns)
            if column.name and n not in self._taken and column not in self.unmapped.values()
            if self._is_harmless(column.name)
        }
        shortened = {re.sub(self._export.name_suffix, "", name): column for name, column in own.items()}
        return self._added | {name: column for name, column in (shortened | own).items() if name not in self._added}

    def withheld(self) -> list[str]:
        """The names of the columns that are not known to be harmless."""
        names = (column.name for column in self._paths.columns if column.name)
        return [name for name in names if not self._is_harmless(name) and name not in self._added]

    def unread(self) -> list[Column]:
        """The columns that no field draws on."""
        return [column for n, column in enumerate(self._paths.columns) if n not in self._read | self._mapping.used]

    def unaccounted_for(self) -> list[str]:
        """The names of the unread columns that the mapping says nothing about."""
        names = (column.name for column in self.unread())
        accounted_for, in_english = self._export.accounted_for, self._export.in_english
        return [name for name in names if self._is_wanted(name) and not matches(accounted_for, in_english(name))]

    def _choose_templates(self, wanted: Wanted, names: list[str], settled: set[str]) -> dict[str, str]:
        """The mapping's SQL for each field that it is to supply."""
        fields, templates = {field.name: field for field in wanted.fields}, {}
        for field, template in self._export.fields.items():
            sources, chosen = self._mapping.sources(template), wanted.chosen_name(field, names)
            found = [names.index(chosen)] if chosen else fields[field].named_in(names) if field in fields else []
            namesake = names[found[0]] if len(found) == 1 else None
            if field == "categories" and chosen and chosen in sources:
                templates[field] = self._mapping.narrowed(template, chosen)
            elif field in settled:
                # A flag that names the mapping's own column keeps the mapping's reading of it.
                templates |= {field: template} if [chosen] == sources[:1] else {}
            elif namesake and namesake not in sources and (self._export.kind == "items" or field == "timestamp"):
                continue  # The shop has added this column, so it wins. An event's `type` may be the vendor's own.
            elif sources:
                templates[field] = template
            if namesake and field in templates:
                self.unmapped[field] = self._paths.columns[found[0]]
        return templates

    def _is_harmless(self, name: str) -> bool:
        is_listed = self._is_wanted(name) and matches(self._export.harmless, self._export.in_english(name))
        return is_listed or plain(name) in self._kept

    def _is_wanted(self, name: str) -> bool:
        return not (name and matches(self._export.unused, name))

    def _column(self, field: str, place: Place, is_given: bool) -> Column:
        paths = self._paths
        column = paths.columns[place.n]
        if field == "categories":
            column = paths.gather(*place) if place.steps else column
        elif is_given:
            column = paths.each(paths.follow(*place) if place.steps else column)
        if place.steps and not paths.has_values(column):
            raise InvalidError(f"no row has anything at {column.name!r}, which is to be {field}. Check its spelling.")
        return column

    def _work_out(self, fields: list[str], templates: dict[str, str]) -> None:
        mapping, export = self._mapping, self._export
        attributes = {
            mapping.sources(name)[0] if name.startswith("{") else name: template
            for name, template in export.attributes.items()
            if mapping.sources(template)
        }
        # Each step is a query around the last, so that a mapping's SQL can use what stands above it by name.
        steps = {field: self.columns[field].text if field in self.columns else "NULL::VARCHAR" for field in fields}
        steps = {field: sql for field, sql in steps.items() if field not in templates}
        steps |= {name: mapping.sql(template) for name, template in (export.steps | templates | attributes).items()}
        left_out, note, fault = mapping.sql(export.left_out), mapping.sql(export.note), mapping.fault()
        if not export.name and self._paths.lists:
            left_out = f"CASE WHEN {self._paths.lists[-1]} = '[]' THEN 'with an empty list' END"
        rows = self._paths.rows
        for name, sql in steps.items():
            rows = f"(SELECT *, {sql} AS {identifier(name)} FROM {rows})"

        added: list[str] = []

        def add(column: Column) -> Column:
            added.append(f"{column.cell} AS added{len(added)}")
            return replace(column, cell=f"added{len(added) - 1}")

        def result(name: str, template: str) -> Column:
            origin = f"from {listed(mapping.sources(export.with_steps(template)))}"
            return add(Column(name, f"to_json({identifier(name)})", True, origin))

        self.columns = {field: add(column) if "(" in column.cell else column for field, column in self.columns.items()}
        self.columns |= {field: result(field, template) for field, template in templates.items()}
        self._added = {name: result(name, template) for name, template in attributes.items()}
        self._scratch.run(
            f"""CREATE OR REPLACE TABLE cells AS SELECT line, {", ".join([_OWN_COLUMNS, *added])},
                CASE WHEN fault IS NULL THEN {left_out} END::VARCHAR AS left_out, ({note})::VARCHAR AS note,
                {fault} AS fault FROM {rows}"""
        )
