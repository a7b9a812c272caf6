"""Decides which model does a job, and how the modes of a turn combine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from breeze.common.errors import Unavailable, Unsupported
from breeze.common.roles import Role, answer_role
from breeze.orchestrator.servers.protocol import NEEDS, Model
from breeze.orchestrator.settings import STARTER_MODEL, ModelSettings, full_name


@dataclass(frozen=True)
class Choice:
    configured: str
    model: Model
    # Whoever chats should hear that the configured model is missing.
    warns: bool = False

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


def choose_models(
    settings: ModelSettings, installed: Mapping[str, Model], *, library: bool = True
) -> dict[Role, Choice]:
    """`installed` is keyed by full name. A role that no model can fill is left out.

    `library` says that the server can pull the models that the roles name by default.
    """
    local = settings.models
    choices = {}
    if settings.ui_model_base_url:
        hosted = local.pop(Role.GENUI)
        choices[Role.GENUI] = Choice(hosted, Model(hosted, hosted=True))
    chat = {name: model for name, model in installed.items() if "completion" in model.capabilities}
    # A model that sends chats to another machine stands in only if it is the default one.
    near = [model for model in chat.values() if not model.remote]
    sole = near if len(near) == 1 else []
    names = [*map(full_name, local.values()), STARTER_MODEL]
    named = [chat[name] for name in names if name in chat]
    stand_ins = [m for m in named if not m.remote or m == chat.get(names[0])] or sole
    for role, configured in local.items():
        own = [chat[name] for name in [full_name(configured)] if name in chat]
        if role is Role.VISION:
            # A model without vision answers all the same, and invents what it saw.
            others = near if library else sole
            fit = [model for model in own + stand_ins + others if "vision" in model.capabilities]
        else:
            able = [model for model in stand_ins if NEEDS.get(role) in model.capabilities]
            fit = own + able + stand_ins
        if fit:
            serves_all = not library or (fit[:1] == sole and STARTER_MODEL not in chat)
            missed = fit[:1] != own and bool(settings.named_for(role) or not serves_all)
            choices[role] = Choice(configured, fit[0], warns=missed)
    return choices


def no_model(installed: Sequence[str] = (), *, library: bool = True) -> Unavailable:
    hint = "Run `breeze models pull`." if library else "The model server lists no chat model."
    if installed:
        offer = f"set MODEL_DEFAULT to one of {', '.join(installed[:10])}."
        hint = f"Run `breeze models pull`, or {offer}" if library else offer[0].upper() + offer[1:]
    return Unavailable("no_model", "No model has been set up to answer.", hint=hint)


def reconcile(
    choices: Mapping[Role, Choice], *, images: bool, widgets: bool, thinking: bool, evidence: bool
) -> Plan:
    role = answer_role(images=images, widgets=widgets, thinking=thinking, evidence=evidence)
    if role not in choices:
        if role is Role.VISION:
            raise Unsupported(
                "no_vision_model",
                "No installed model can see images. Send the message without them.",
                hint="Set MODEL_VISION to one that can. On Ollama, run `breeze models pull`.",
            )
        raise no_model()
    choice = choices[role]
    return Plan(
        choice,
        widgets=widgets,
        reasons=thinking and not widgets and "thinking" in choice.model.capabilities,
        reply_share=3 / 8 if widgets else 1 / 2 if thinking else 1 / 4,
    )
