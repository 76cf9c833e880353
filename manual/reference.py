"""Teach the generator of the API reference how results get their methods."""

from typing import Any

import griffe


class BoundMethods(griffe.Extension):
    """Show `name = method(module.name)` as the method that it makes."""

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        for name, member in list(cls.members.items()):
            call = None if member.is_alias else getattr(member, "value", None)
            if isinstance(call, griffe.ExprCall) and str(call.function) == "method":
                source = cls.modules_collection[call.arguments[0].canonical_path]
                _estimate, *rest = source.parameters
                made = griffe.Function(
                    name,
                    parameters=griffe.Parameters(*rest),
                    returns=source.returns,
                    docstring=source.docstring,
                )
                cls.set_member(name, made)
