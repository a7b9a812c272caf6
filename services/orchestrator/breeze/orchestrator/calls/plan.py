"""Decides which model does a job, and how the modes of a turn combine."""

from collections.abc import Mapping
from dataclasses import dataclass

from breeze.common.errors import Unavailable, Unsupported
from breeze.common.roles import Role, answer_role
from breeze.orchestrator.servers.protocol import Model
from breeze.orchestrator.settings import STARTER_MODEL, ModelSettings, full_name

_NEEDS = {Role.VISION: "vision", Role.THINKING: "thinking", Role.ACQUIRE: "tools"}


@dataclass(frozen=True)
class Choice:
    configured: str
    model: Model

    @property
    def stands_in(self) -> bool:
        return full_name(self.configured) != full_name(self.model.name)


@dataclass(frozen=True)
class Plan:
    choice: Choice
    widgets: bool
    reasons: bool
    # The part of the window that history must leave for the reply.
    reply_share: float


def choose_models(settings: ModelSettings, installed: Mapping[str, Model]) -> dict[Role, Choice]:
    """`installed` is keyed by full name. A role that no model can fill is left out."""
    local = settings.models
    choices = {}
    if settings.ui_model_base_url:
        hosted = local.pop(Role.GENUI)
        choices[Role.GENUI] = Choice(hosted, Model(hosted, hosted=True))
    names = [*map(full_name, local.values()), STARTER_MODEL]
    stand_ins = [installed[name] for name in names if name in installed]
    for role, configured in local.items():
        own = [installed[name] for name in [full_name(configured)] if name in installed]
        if role is Role.VISION:
            # A model without vision answers all the same, and invents what it saw.
            fit = [model for model in own + stand_ins if "vision" in model.capabilities]
        else:
            able = [model for model in stand_ins if _NEEDS.get(role) in model.capabilities]
            fit = own + able + stand_ins
        if fit:
            choices[role] = Choice(configured, fit[0])
    return choices


def no_model() -> Unavailable:
    return Unavailable("no_model", "No configured model is installed. Run `breeze models pull`.")


def reconcile(
    choices: Mapping[Role, Choice], *, images: bool, widgets: bool, thinking: bool, evidence: bool
) -> Plan:
    role = answer_role(images=images, widgets=widgets, thinking=thinking, evidence=evidence)
    if role not in choices:
        if role is Role.VISION:
            raise Unsupported(
                "no_vision_model",
                "No installed model can see images. Send the message without them, "
                "or install MODEL_VISION with `breeze models pull`.",
            )
        raise no_model()
    choice = choices[role]
    return Plan(
        choice,
        widgets=widgets,
        reasons=thinking and not widgets and "thinking" in choice.model.capabilities,
        reply_share=3 / 8 if widgets else 1 / 2 if thinking else 1 / 4,
    )
