"""The text canary's conversation: each turn held against its limits, and against what the server stored."""

import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from evalyard.core.browser.widget_tasks import TypedChat, TypedTurn
from evalyard.core.clock import TimeLimit
from evalyard.core.context import Context
from evalyard.core.errors import Unchecked
from evalyard.core.replies import Reply
from evalyard.core.schema import Model
from evalyard.core.steps import MessageStep, Step
from evalyard.features.evals.evidence.targets import NotApplicable, TimedStep
from evalyard.features.web.widgets.client import BadReply, continue_session, session_in_reply
from evalyard.features.web.widgets.profile import Chat, Profile
from evalyard.features.web.widgets.transcripts import Persistence, StoredTranscript, await_transcript, difference

FOLLOW_UP = "In one sentence, what was the main point of the answer that you just gave me?"


class TextLimits(Model):
    """The text canary's limits, in seconds. `open` and `browser` only end a wait that has already broken `total`."""

    chat: float = 40
    persistence: float = 6
    total: float = 47
    follow_up_chat: float = 30
    follow_up_persistence: float = 6
    follow_up_total: float = 37
    open: float = 47
    browser: float = 110


@dataclass
class CanaryChat:
    """The conversation so far. `said` alternates between the visitor and the agent.

    `first_stored` is the wait for the first turn's storage, if that began while the browser was still at work.
    """

    ctx: Context
    profile: Profile
    time_limit: TimeLimit
    limits: TextLimits
    session_id: str = ""
    first_stored: Future[Persistence | None] | None = None
    said: list[str] = field(default_factory=list)
    steps: list[TimedStep] = field(default_factory=list)
    skipped: list[NotApplicable] = field(default_factory=list)
    stored: StoredTranscript | None = None

    def read_typed(self, seen: TypedChat, text: str) -> None:
        """Takes in the browser's steps and turns."""
        limits, self.session_id = self.limits, seen.session_id or ""
        for turn, said, prefix in zip(seen.turns, (text, FOLLOW_UP), ("", "follow_up_"), strict=False):
            limit = limits.follow_up_chat if prefix else limits.chat
            for check in (one for one in seen.checks if one.name.startswith("follow_up_") == bool(prefix)):
                if check.name == f"{prefix}chat" and turn.sent_at and turn.answered_at:
                    self._timed(check.name, turn.answered_at - turn.sent_at, limit, turn.chat_delay)
                else:
                    limit_ms = limit * 1000 if check.name == f"{prefix}chat" else None
                    step = TimedStep(name=check.name, passed=check.passed, limit_ms=limit_ms, detail=check.detail)
                    self.steps.append(step)
            if turn.answer:
                self.said += [said, turn.answer]
            if seen.finished and seen.session_id:
                self._check_storage(prefix, turn)
        passed = {one.name: one.passed for one in seen.checks}
        if seen.finished and passed.get("follow_up_chat") and "follow_up_session" not in passed:
            self.skipped.append(NotApplicable(name="follow_up_session", reason="The follow-up named no session."))

    def post_follow_up(self, chat: Chat) -> None:
        began, limit = time.time(), self.limits.follow_up_chat
        try:
            answer, reply = continue_session(self.ctx, self.profile, chat, self.session_id, FOLLOW_UP, limit)
        except (BadReply, Unchecked) as error:
            seconds = time.time() - began
            passed = False if isinstance(error, BadReply) or seconds >= limit else None
            self._step("follow_up_chat", passed, seconds, limit, f"After {seconds:.1f} s: {error}.")
            return
        answered = time.time()
        self._timed("follow_up_chat", answered - began, limit)
        self.said += [FOLLOW_UP, answer]
        source = self.profile.embedding("text").session
        if source.source == "received" and source.url_contains in chat.url:
            named = session_in_reply(source, reply)
            detail = f"It was sent to {self.session_id}, and the reply names {named[:200] or 'no session'}."
            self.steps.append(TimedStep(name="follow_up_session", passed=named == self.session_id, detail=detail))
        else:
            self.skipped.append(NotApplicable(name="follow_up_session", reason="The chat's reply names no session."))
        self._check_storage("follow_up_", TypedTurn(began_at=began, answered_at=answered))

    def compare_transcript(self) -> None:
        """Without a transcript or the follow-up's answer, an earlier step has already said why."""
        if self.stored and len(self.said) == (2 if "follow_up" in self.profile.lacks else 4):
            problem = difference(self.stored, self.profile.public_key, self.session_id, self.said)
            detail = problem or f"Exactly these {len(self.said)} turns, in order."
            self.steps.append(TimedStep(name="transcript", passed=not problem, detail=detail))

    def answer(self) -> Reply:
        """The stored turns are context, so that the case's own words and the timestamps cannot satisfy a code check."""
        steps: list[Step] = [
            MessageStep(
                role="user" if turn.role == "user" else "assistant",
                content=f"[Turn {number} of this conversation, as stored at {turn.at.isoformat()}]\n{turn.text}",
            )
            for number, turn in enumerate(self.stored.turns if self.stored else [], 1)
        ]
        latency = next((step.ms for step in self.steps if step.name == "chat"), None)
        output = f"\n\n[Follow-up: {FOLLOW_UP}]\n\n".join(self.said[1::2])
        return Reply(
            output=output, steps=[*steps, MessageStep(turn=2, role="assistant", content=output)], latency_ms=latency
        )

    def await_storage(self, session_id: str, turns: int, answered_at: float, limit: float) -> Persistence | None:
        if self.profile.transcripts is None:
            return None
        return await_transcript(
            self.ctx,
            self.profile.transcripts,
            session_id,
            self.time_limit,
            limit=limit,
            whole=lambda transcript: len(transcript.turns) >= turns,
            already=max(0.0, time.time() - answered_at),
        )

    def _check_storage(self, prefix: str, turn: TypedTurn) -> None:
        if turn.answered_at is None:
            return
        limits, chatting = self.limits, turn.answered_at - turn.began_at
        limit = limits.follow_up_persistence if prefix else limits.persistence
        total_limit = limits.follow_up_total if prefix else limits.total
        if self.first_stored and not prefix:
            found = self.first_stored.result()
        else:
            found = self.await_storage(self.session_id, len(self.said), turn.answered_at, limit)
        if found is None:
            self._timed(f"{prefix}total", chatting, total_limit, turn.delay)
            return
        self.stored = found.transcript or self.stored
        self._step(f"{prefix}persistence", found.in_time, found.seconds, limit, found.detail)
        if found.transcript and len(found.transcript.turns) >= len(self.said):
            least, most = chatting - turn.delay + found.missing_at, chatting + found.seconds
            passed = True if most <= total_limit else False if least > total_limit else None
            detail = f"It took between {least:.1f} and {most:.1f} s; the limit is {total_limit:g} s."
            self._step(f"{prefix}total", passed, most, total_limit, detail)

    def _timed(self, name: str, seconds: float, limit: float, delay: float = 0) -> None:
        """`delay` is how much of that time may be this machine's."""
        passed = True if seconds <= limit else False if seconds - delay > limit else None
        doubt = f" This machine was busy for {delay:.1f} s of it, so it could not be checked." if passed is None else ""
        self._step(name, passed, seconds, limit, f"It took {seconds:.1f} s; the limit is {limit:g} s.{doubt}")

    def _step(self, name: str, passed: bool | None, seconds: float, limit: float, detail: str) -> None:
        ms = round(seconds * 1000)
        self.steps.append(TimedStep(name=name, passed=passed, ms=ms, limit_ms=limit * 1000, detail=detail))
