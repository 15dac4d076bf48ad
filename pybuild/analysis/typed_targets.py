"""Turns any spelling of a typed target into its one canonical form."""

import json

from pybuild.errors import UserError


class TypedTargets:
    def __init__(self, analyzer: object) -> None:
        self._analyzer = analyzer

    def canonical(self, spec: str) -> str:
        """The target as flat JSON with sorted keys."""
        if not spec.startswith("{"):
            raise UserError(f"the target {spec!r} is not JSON")
        return json.dumps(json.loads(spec), sort_keys=True)
