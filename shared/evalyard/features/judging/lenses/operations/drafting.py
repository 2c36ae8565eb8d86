"""Has a model draft a lens or a panel from a description. Nothing is saved."""

from pydantic import Field

from evalyard.core.clock import TimeLimit
from evalyard.core.context import Context
from evalyard.core.errors import Conflict, InvalidInput
from evalyard.core.fencing import fenced
from evalyard.core.json_replies import ask_for_json
from evalyard.core.models import Message, ModelRequest
from evalyard.core.operation import operation
from evalyard.core.schema import Model, Slug
from evalyard.core.validation import validated
from evalyard.features.evals.evidence.artifacts import ArtifactKind
from evalyard.features.judging.lenses.defaults import DEFAULTS
from evalyard.features.judging.lenses.definitions import Definition, Role
from evalyard.features.judging.lenses.library import all_lenses
from evalyard.features.platform.jobs.records import Job, JobKind
from evalyard.features.platform.jobs.results import one_call, perform
from evalyard.features.web.pages.review_queue import NO_MODEL

_SYSTEM = f"""\
You write the rubric for a lens: a reviewer that sees screenshots and the text of one web page, and reports findings \
on one subject. The user's `description` block says what the lens should care about. Keep to it, and invent no facts \
or rules of their business.

A good rubric says in what frame of mind to read, names concrete things to look for, defines blocking, major and minor \
for its subject, and says what to leave alone. It asks for no score, and for nothing that the page cannot show. For \
example:

{DEFAULTS["credibility"].rubric}

Reply with one JSON object and nothing else:
slug: two or three lower-case words joined by hyphens, and none of those in the `taken` block
role: "defect" for what is broken whatever the author meant, "taste" for what could be better, "compliance" for legal \
or policy wording that a person must judge (it has no blocking level), or "panel" if the description is of an audience
rubric: the rubric; for a panel, one sentence on what counts as converting
personas: for a panel, three to six distinct visitors, each with a role for a name, and a description; otherwise []"""


class _DraftPersona(Model):
    name: str
    description: str


class _DraftReply(Model):
    """Unconstrained, since a slug in the request replaces the model's before the draft is held to `Definition`."""

    slug: str
    role: Role
    rubric: str
    personas: list[_DraftPersona]


class DraftRequest(Model):
    description: str = Field(pattern=r"\S", max_length=4_000, description="What it should look for, or its audience.")
    artifact_kind: ArtifactKind = "landing_page"
    slug: Slug | None = Field(None, description="By default, the model proposes one.")


def _draft(ctx: Context, job: Job, request: DraftRequest, time_limit: TimeLimit) -> Definition:
    taken = [lens.slug for lens in all_lenses(ctx.records)]

    def read(reply: _DraftReply) -> Definition:
        draft = validated(
            Definition, reply.model_dump() | request.model_dump(exclude={"description"}, exclude_none=True)
        )
        if request.slug is None and draft.slug in taken:  # Saving the draft would replace that lens.
            raise InvalidInput(f"the slug '{draft.slug}' is taken")
        return draft

    blocks = [("description", request.description), ("kind", request.artifact_kind), ("taken", " ".join(taken))]
    message = Message(role="user", content=fenced(blocks))
    asking = ModelRequest(lens_model(ctx), _SYSTEM, [message], max_tokens=6_000)
    return ask_for_json(ctx.models, asking, _DraftReply, read, time_limit).required()


def lens_model(ctx: Context) -> str:
    if ctx.models.default_judge is None:
        raise Conflict(NO_MODEL)
    ctx.models.endpoint(ctx.models.default_judge)
    return ctx.models.default_judge


DRAFT = JobKind("lens_draft", one_call(DraftRequest, _draft))


@operation("POST /v1/lens-drafts")
def draft_lens(ctx: Context, request: DraftRequest) -> Definition:
    """Draft a lens or a persona panel from a description. It is not saved: read it, then pass it to save_lens."""
    lens_model(ctx)
    return perform(ctx, DRAFT, request, Definition)
