"""Which code may be stored, and which a job may run. Only the owner of a machine can register code to run on it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from evalyard.core.caller import Caller
from evalyard.core.context import Context
from evalyard.core.errors import Forbidden, InvalidInput, Unchecked
from evalyard.core.programs import CodeState, LocalCode, Program, ProgramAnswer, ProgramCall
from evalyard.core.records import Record
from evalyard.core.store import Write
from evalyard.features.evals.local_code.attachments import attached_to

# From the id of each Python check, which covers its arguments, to its function.
CheckFunctions = Mapping[str, str]


class RegisteredChecks(Record):
    """A suite's Python checks that may run here. Their folder is kept apart from the cases, so that a case has the same
    hash on every machine."""

    suite_slug: str
    cwd: str
    python: str | None = None
    env: list[str] = []
    functions: dict[str, str] = {}

    KEY = "registered-checks", "{suite_slug}"


class AgentCode(NamedTuple):
    key: str
    program: Program
    registered: bool


def owns_the_machine(ctx: Context) -> bool:
    return ctx.caller.surface == "local" and ctx.caller.attachment is None


def require_right_to_store(ctx: Context, program_ids: Collection[str], what: str) -> None:
    if program_ids and not owns_the_machine(ctx):
        attached = attached_to(ctx)
        if not (attached and all(one in attached.program_ids for one in program_ids)):
            raise Forbidden(
                f"{what} runs a program on this machine, so only the embedded CLI can register one. "
                "A person can run its suite file with `evalyard run FILE`, which runs it on their own machine."
            )


def register_checks(ctx: Context, slug: str, new: CheckFunctions, place: Program | None) -> list[Write]:
    """For checks that the caller has just written. Without a `place`, they join those that the suite has."""
    if not new:
        return []
    stored = ctx.records.find(RegisteredChecks, suite_slug=slug)
    if not owns_the_machine(ctx):
        require_right_to_store(ctx, new.keys() - (stored.functions if stored else {}), "A python check")
        return []
    before = stored or RegisteredChecks(suite_slug=slug, cwd=str(Path.cwd()))
    after = before.changed(cwd=place.cwd or before.cwd, python=place.python, env=place.env) if place else before
    # Earlier ones stay, for resuming and auditing earlier runs, unless they were another folder's.
    after = after.changed(functions={**(before.functions if after.cwd == before.cwd else {}), **new})
    return [] if after == stored else [ctx.records.put(after)]


def with_local_code(
    ctx: Context, job_id: str, agent: AgentCode | None, slug: str = "", checks: CheckFunctions | None = None
) -> Context:
    """A context in which the job can call this code, once that is imported. Raises InvalidInput if it cannot be.

    With no `job_id` it only finds out whether the code may run.
    """
    needed = {*(checks or ()), *([agent.program.id] if agent else [])}
    if not needed:
        return ctx
    attached = attached_to(ctx)
    needed -= set(attached.program_ids if attached else ())
    confined = not _is_the_owners_own(ctx.caller)
    here = (
        {agent.program.id: agent.program.model_copy(update={"confined": confined})}
        if agent and agent.registered
        else {}
    )
    if checks and (stored := ctx.records.find(RegisteredChecks, suite_slug=slug)):
        places = {
            name: Program(
                function=name, args={}, cwd=stored.cwd, python=stored.python, env=stored.env, confined=confined
            )
            for name in set(stored.functions.values())
        }
        here |= {one: places[name] for one, name in stored.functions.items()}
    if needed and (ctx.programs is None or needed - here.keys()):
        raise _not_here(ctx, agent.key if agent and agent.program.id in needed else None, slug)
    if needed and ctx.programs and job_id:
        ctx.programs.load(job_id, {id(here[one]): here[one] for one in needed}.values())
    return replace(ctx, local_code=LocalCode(job_id, here, attached))


def call_program(ctx: Context, program: Program, call: ProgramCall) -> ProgramAnswer:
    local = ctx.local_code
    if local.attached and call.program_id in local.attached.program_ids:
        return local.attached.answer(call)
    if ctx.programs is None or (place := local.registered.get(call.program_id)) is None:
        raise Unchecked("its code is not registered on this machine")
    placed = program.model_copy(update={name: getattr(place, name) for name in ("cwd", "python", "env", "confined")})
    return ctx.programs.call(local.job_id, placed, call)


def release_local_code(ctx: Context, job_id: str) -> None:
    if ctx.programs:
        ctx.programs.release(job_id)


def _is_the_owners_own(caller: Caller) -> bool:
    """The embedded CLI and `evalyard mcp` run code as the owner's shell would. Anyone else came by way of a server."""
    return caller.surface == "local" or (caller.surface == "mcp" and caller.key_id is None)


def _not_here(ctx: Context, agent_key: str | None, slug: str) -> InvalidInput:
    what = f"The agent '{agent_key}' is" if agent_key else f"The suite '{slug}' has Python checks, which are"
    how = "Run its suite file with the embedded CLI, which registers it."
    if ctx.caller.surface != "local":
        how = "Use the CLI where the code is, with --code SUITE_FILE, and --watch if the command has it."
    details: JsonValue = {"local_code": {"suite": slug, "agent": agent_key}}
    return InvalidInput(f"{what} local code that cannot run here. {how}", details)


def code_state(ctx: Context, agent: AgentCode | None) -> CodeState | None:
    """The git state of the agent's code, where it would be run from."""
    if agent is None:
        return None
    if (attached := attached_to(ctx)) and agent.program.id in attached.program_ids:
        return attached.agent_state
    return ctx.programs.state_of(agent.program) if ctx.programs and agent.registered else None
