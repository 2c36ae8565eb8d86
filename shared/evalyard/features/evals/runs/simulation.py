"""A conversation between the agent and a simulated user. Each turn is stored, so any worker can go on with it."""

from contextlib import suppress
from dataclasses import replace

from evalyard.core import limits
from evalyard.core.agents import Memory
from evalyard.core.errors import Stopped, Unchecked
from evalyard.core.models import Message
from evalyard.core.records import Record
from evalyard.core.replies import Ending, Reply
from evalyard.features.evals.agents.asking import BrokenOff, Question, Thread
from evalyard.features.evals.agents.hiding import revised
from evalyard.features.evals.runs.case_kind import CaseKind
from evalyard.features.evals.runs.records import Going
from evalyard.features.evals.runs.simulated_user import Move, played_move, scripted_move
from evalyard.features.evals.scoring.judge import SCORING_SECONDS
from evalyard.features.evals.suites.users import SimulatedUser


class ThreadMemory(Record):
    """An agent's cookies and session, kept apart from the result and only until the conversation ends."""

    run_id: str
    thread_id: str
    memory: Memory

    KEY = "job#{run_id}", "memory#{thread_id}"


class Simulation:
    def __init__(self, trial: CaseKind, user: SimulatedUser, question: Question) -> None:
        self._trial, self._user, self._question = trial, user, question
        self._going = trial.result.going or Going(thread=Thread())
        self._memory_key = ThreadMemory.key_of(run_id=trial.run.id, thread_id=self._going.thread.id)
        kept = trial.ctx.records.get(ThreadMemory, self._memory_key) if trial.result.going else None
        self._memory = kept.memory if kept else None

    def to_its_end(self) -> Reply:
        """Raises Stopped between turns when the step is out of time, and Unchecked if either side fails."""
        try:
            while (move := self._next_move()).ending is None:
                self._send(move.say)
            reply = self._closed(move.ending)
        except Unchecked as error:
            so_far = self._going.so_far
            if so_far:
                with suppress(Unchecked, Stopped):  # So that a fixture is left now, and not when the run ends.
                    self._closed(None)
            self._forget()
            self._trial.result = self._trial.result.changed(going=None)  # Another try starts a new conversation.
            raise (BrokenOff(f"in turn {self._turns + 1}: {error}", so_far) if so_far else error) from None
        self._forget()
        return reply

    @property
    def _turns(self) -> int:
        """How many the agent has answered."""
        return (len(self._going.thread.messages) - len(self._question.history)) // 2 if self._going.so_far else 0

    def _next_move(self) -> Move:
        trial, user, going = self._trial, self._user, self._going
        fixed = [*self._question.setup_messages, *([] if trial.case.user_speaks_first else [self._question.input])]
        if self._turns < len(fixed):
            return Move(fixed[self._turns])
        if going.next_turn or going.ending:
            return Move(going.next_turn, going.ending)
        own_turns = self._turns - len(self._question.setup_messages)
        if user.instructions is None:
            move = scripted_move(trial.ctx, user.replies, going.so_far.output if going.so_far else "")
        else:
            model = user.model or trial.run.user_model or ""
            allowed = trial.time_limit.reserve(SCORING_SECONDS)
            move = played_move(trial.ctx, model, user.instructions, self._as_seen(), allowed, opens=own_turns == 0)
        # The user is asked even after the last turn, since that may be the one that met the goal.
        if move.ending is None and own_turns >= user.max_turns:
            move = Move(ending="max_turns")
        if user.instructions:  # So that the model is not asked, and paid, again.
            self._store(going.model_copy(update={"next_turn": move.say, "ending": move.ending}))
        return move

    def _as_seen(self) -> list[Message]:
        """The messages as the user wrote them, without what the agent's template added to the input."""
        question = self._question
        messages = list(self._going.thread.messages or question.history)
        if question.input:
            at = len(question.history) + 2 * len(question.setup_messages)
            messages[at] = Message(role="user", content=question.input)
        return messages

    def _send(self, text: str) -> None:
        is_the_input = self._turns == len(self._question.setup_messages) and not self._trial.case.user_speaks_first
        reply, thread = self._ask(input=text, templated=is_the_input)
        assert thread
        if thread.memory and thread.memory != self._memory:
            kept = ThreadMemory(run_id=self._trial.run.id, thread_id=thread.id, memory=thread.memory)
            self._trial.ctx.records.commit(self._trial.ctx.records.put(kept, overwrite=True))
        self._memory = thread.memory
        self._store(Going(thread=thread.model_copy(update={"memory": None}), so_far=reply))

    def _closed(self, ending: Ending | None) -> Reply:
        return revised(self._ask(closes=True)[0], lambda reply: reply.model_copy(update={"ended": ending}))

    def _ask(self, *, input: str = "", templated: bool = False, closes: bool = False) -> tuple[Reply, Thread | None]:
        trial, going = self._trial, self._going
        question = replace(
            self._question,
            setup_messages=(),
            input=input,
            thread=going.thread.model_copy(update={"memory": self._memory}),
            so_far=going.so_far,
            templated=templated,
            closes=closes,
        )
        return trial.ask(trial.ctx, question, trial.time_limit.reserve(limits.STAGE_SECONDS))

    def _store(self, going: Going) -> None:
        self._trial.save(going=going, verdict=None)
        self._going = going

    def _forget(self) -> None:
        if self._memory:
            self._trial.ctx.records.commit(self._trial.ctx.records.delete(self._memory_key))
