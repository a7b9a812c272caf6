"""Which models may answer a question, and what its user is told of the choice."""

from breeze.common.errors import InvalidInput, Unsupported
from breeze.common.roles import Role
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.plan import Choice, Plan, reconcile
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.servers.protocol import Model

MODELS_HINT = "GET /models lists those that are installed and in ALLOWED_MODELS."

_BOTH = {"vision", "thinking"}


def choices_for(question: Question, catalog: Catalog) -> dict[Role, Choice]:
    if question.model:
        model = catalog.named(question.model)
        if model is None or "completion" not in model.capabilities:
            raise InvalidInput("unknown_model", not_offered(question.model), hint=MODELS_HINT)
        roles = (role for role in Role if role is not Role.VISION or "vision" in model.capabilities)
        return dict.fromkeys(roles, Choice(model.name, model))
    choices = dict(catalog.choices)
    if question.thinking:
        able = (choices.get(role) for role in (Role.VISION, Role.THINKING, *Role))
        if both := next((each for each in able if each and each.model.capabilities >= _BOTH), None):
            choices[Role.VISION] = both
    return choices


def plan_for(
    question: Question,
    choices: dict[Role, Choice],
    *,
    images: bool,
    widget: bool = False,
    evidence: bool = False,
) -> Plan:
    if images and question.model and Role.VISION not in choices:
        raise blind(choices[Role.DEFAULT].model)
    widgets = widget or question.genui == "on"
    return reconcile(
        choices, images=images, widgets=widgets, thinking=question.thinking, evidence=evidence
    )


def not_offered(name: str) -> str:
    return f"The model {name[:100]!r} is not available for this. Choose another."


def blind(model: Model) -> Unsupported:
    return Unsupported(
        "no_vision_model",
        f"{model.name} cannot see images. Choose another model, or send the message without them.",
    )


def explain(question: Question, plan: Plan, reply: Reply, *, images: bool) -> None:
    name = reply.done.model = plan.choice.model.name
    if plan.choice.warns:
        message = f"{plan.choice.configured} is not available, so {name} answered."
        reply.warn("model_fallback", message, hint="Run `breeze models pull` to install it.")
    if question.thinking and not plan.reasons:
        cause, hint = f"{name} cannot think", ""
        if plan.widgets:
            cause = "widgets took the token budget"
        elif images and not question.model:
            cause = "this chat holds an image, and the model that sees images cannot think"
            hint = "Set MODEL_VISION to a model that can do both."
        reply.warn("thinking_unavailable", f"Thinking was left off, because {cause}.", hint)
