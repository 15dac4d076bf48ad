"""What a rule or an aspect takes over from its subrules, and a rule from its parent."""

from dataclasses import replace
from typing import TypeVar

from pybuild.api.attribute import Attribute
from pybuild.api.rule import Definition, RuleKind
from pybuild.api.subrule import hidden_attributes, hidden_name, with_their_own
from pybuild.errors import UserError

D = TypeVar("D", bound=Definition)


def with_subrules(definition: D) -> D:
    subrules = with_their_own(definition.subrules)
    if not subrules:
        return definition
    homes = {hidden_name(each, name): each.defined_in for each in subrules for name in each.attributes}
    return replace(
        definition,
        attributes=definition.attributes | hidden_attributes(subrules),
        attribute_homes=definition.attribute_homes | homes,
        toolchains=(*definition.toolchains, *(needed for each in subrules for needed in each.toolchains)),
        fragments=(*definition.fragments, *(fragment for each in subrules for fragment in each.fragments)),
    )


def extending(parent: RuleKind, child: RuleKind, declared: dict[str, Attribute]) -> RuleKind:
    """`declared` are the attributes that the child's `attrs` names."""
    if not parent.extendable or parent.implementation is None or parent.analysis_test or parent.build_setting:
        raise UserError(f"the rule {parent.name} cannot be extended")
    if child.executable or child.outputs or child.build_setting:
        raise UserError("a rule that has a parent takes 'test', 'executable' and 'outputs' from it")
    if child.cfg and parent.cfg:
        raise UserError("pybuild does not support a transition on both a rule and its parent")
    overridden = {
        name: _overriding(name, parent.attributes[name], attribute)
        for name, attribute in declared.items()
        if name in parent.attributes
    }
    homes = {name: parent.home_of(name) for name in parent.attributes if name not in overridden}
    return replace(
        child,
        parent=parent,
        attributes=child.attributes | parent.attributes | overridden,
        attribute_homes=child.attribute_homes | homes,
        test=parent.test,
        executable=parent.executable,
        outputs=parent.outputs,
        cfg=child.cfg or parent.cfg,
        provides=(*parent.provides, *child.provides),
        toolchains=(*parent.toolchains, *child.toolchains),
        fragments=(*parent.fragments, *child.fragments),
        exec_groups=parent.exec_groups | child.exec_groups,
        exec_compatible_with=(*parent.exec_compatible_with, *child.exec_compatible_with),
    )


def _overriding(name: str, inherited: Attribute, given: Attribute) -> Attribute:
    """A child may give a label another default, and more aspects."""
    if name[0] == "_" or inherited.type not in ("label", "label_list") or given.type != inherited.type:
        raise UserError(f"the parent has the attribute '{name}'; only a public label can be declared again")
    if given.mandatory or given.allow_files or given.providers or given.executable or given.cfg != "target":
        raise UserError(f"the inherited attribute '{name}' can only be given a default and aspects")
    aspects = (*inherited.aspects, *given.aspects)
    return replace(inherited, default=given.default or inherited.default, aspects=aspects)
