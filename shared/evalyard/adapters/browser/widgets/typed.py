"""Types a message and its follow-up into a widget on a phone, and reads the bubbles that follow."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from evalyard.adapters.browser import load
from evalyard.adapters.browser.session import BrowserSession
from evalyard.adapters.browser.widgets.panel import Panel, done_by, open_panel, photograph, problem_of, until
from evalyard.adapters.browser.widgets.session_ids import watch_session_ids
from evalyard.core.browser.port import BrowserCheck
from evalyard.core.browser.widget_tasks import TypedChat, TypedTurn, TypeToWidget
from evalyard.core.browser.widgets import renders_as

# An answer that streams in with no `busy` marker is taken as whole once it has stopped growing for this long.
_STEADY_SECONDS = 0.5
_SESSION_SECONDS = 2
_LONGEST_ANSWER = 100_000

Step = Callable[[], Awaitable[str | None]]


async def perform(task: TypeToWidget, session: BrowserSession) -> TypedChat:
    page = await (await session.context("mobile")).new_page()
    chat = _Chat(task, watch_session_ids(page, task.embedding.session))
    session.checkpoint(chat.cut_short("panel"))
    panel, checks = await open_panel(session, page, task.embedding, "mobile", task.open_seconds)
    chat.note(checks=checks)
    for name, step in chat.steps(panel).items() if panel else ():
        session.checkpoint(chat.cut_short(name))
        # Some widgets name a session only as it begins. That is no fault, and no sign that it is still the same.
        if name == "follow_up_session" and not await chat.names_a_session_again():
            break
        if not await chat.attempt(name, step):
            break
    session.checkpoint(chat.seen)
    chat.note(screenshots=await photograph(session, page, "mobile", "chat"), finished=True)
    return chat.seen


class _Chat:
    """Each step returns its problem, if it has one, and adds what it learnt to `seen`."""

    def __init__(self, task: TypeToWidget, session_ids: Counter[str]) -> None:
        self.seen = TypedChat(turns=[TypedTurn(began_at=time.time())])
        self._task = task
        self._selectors = task.embedding.selectors
        self._session_ids, self._named_before = session_ids, 0
        self._ends = load.now() + task.open_seconds
        self._limit = task.chat_seconds
        self._typed: list[str] = []
        self._earlier_answers = 0
        self._delay_at_start = self._delay_at_send = load.delay()

    def steps(self, panel: Panel) -> dict[str, Step]:
        first: dict[str, Step] = {
            "input": lambda: self._type(panel, self._task.text),
            "send": lambda: self._send(panel),
            "chat": lambda: self._read_answer(panel),
            "session": self._find_session,
        }
        if not (follow_up := self._task.follow_up):
            return first
        return first | {
            "follow_up_chat": lambda: self._follow_up(panel, follow_up),
            "follow_up_session": self._same_session,
        }

    def cut_short(self, step: str) -> TypedChat:
        detail = "The browser was cut short during this step."
        unfinished = BrowserCheck(name=step, viewport="mobile", passed=None, detail=detail)
        return self.seen.model_copy(update={"checks": [*self.seen.checks, unfinished]})

    async def attempt(self, name: str, step: Step) -> bool:
        longest = max(self._ends - load.now(), self._task.chat_seconds, 2 * self._task.follow_up_seconds)
        problem = await problem_of(step, longest + 5)
        check = BrowserCheck(name=name, viewport="mobile", passed=not problem, detail=problem)
        self.note(checks=[*self.seen.checks, check])
        return not problem

    async def names_a_session_again(self) -> bool:
        async def named() -> bool:
            return self._session_ids.total() > self._named_before or len(self._session_ids) > 1

        return await until(named, load.now() + _SESSION_SECONDS)

    def note(self, **fields: object) -> None:
        self.seen = self.seen.model_copy(update=fields)

    def _note_turn(self, **fields: object) -> None:
        self.note(turns=[*self.seen.turns[:-1], self.seen.turns[-1].model_copy(update=fields)])

    async def _type(self, panel: Panel, text: str) -> str | None:
        field = panel.visible(self._selectors.text)
        if not await until(field.count, self._ends):
            return f"No text input showed ({self._selectors.text})."
        if not await done_by(field.first.fill(text, timeout=0), self._ends):
            return f"The text input took no text ({self._selectors.text})."
        self._typed.append(text)
        self._earlier_answers = len(await panel.texts(self._selectors.agent_bubble))
        return None

    async def _send(self, panel: Panel) -> str | None:
        if not await done_by(panel.visible(self._selectors.send).first.click(timeout=0), self._ends):
            return f"The send button could not be pressed ({self._selectors.send})."
        self._note_turn(sent_at=time.time())
        self._ends, self._delay_at_send = load.now() + self._limit, load.delay()

        async def with_a_new_one() -> list[str]:
            bubbles = await panel.texts(self._selectors.user_bubble)
            return bubbles if len(bubbles) >= len(self._typed) else []

        bubbles = await until(with_a_new_one, self._ends)
        if not bubbles:
            return f"Send was pressed, and the visitor's bubble did not show within {self._limit:g} s."
        if len(bubbles) > len(self._typed) or not all(map(renders_as, self._typed, bubbles)):
            return f"The visitor's bubbles should hold just what was typed, and hold {str(bubbles)[:300]}."
        return None

    async def _read_answer(self, panel: Panel) -> str | None:
        answer, steady_at = "", 0.0
        times: dict[str, float] = {}
        while True:
            busy = await panel.visible(self._selectors.busy).count()
            bubbles = await panel.texts(self._selectors.agent_bubble)
            now = "" if busy else "\n".join(bubbles[self._earlier_answers :])
            if now != answer or not now:
                if load.now() > self._ends:
                    return f"No whole answer showed within {self._limit:g} s."
                answer, steady_at, delay = now, load.now() + _STEADY_SECONDS, load.delay()
                times = {"delay": delay - self._delay_at_start, "chat_delay": delay - self._delay_at_send}
                times["answered_at"] = time.time()
            elif load.now() >= steady_at:
                self._note_turn(answer=answer[:_LONGEST_ANSWER], **times)
                return None
            await asyncio.sleep(0.1)

    async def _find_session(self) -> str | None:
        async def ids() -> list[str]:
            return list(self._session_ids)

        found = await until(ids, load.now() + _SESSION_SECONDS)
        if len(found) != 1:
            where = self._task.embedding.session
            return f"The page {where.source} {len(found)} session ids at `{where.path}`, and there should be one."
        self.note(session_id=found[0])
        return None

    async def _follow_up(self, panel: Panel, text: str) -> str | None:
        self.note(turns=[*self.seen.turns, TypedTurn(began_at=time.time())])
        self._limit, self._delay_at_start = self._task.follow_up_seconds, load.delay()
        self._ends, self._named_before = load.now() + max(self._limit, 5), self._session_ids.total()
        return await self._type(panel, text) or await self._send(panel) or await self._read_answer(panel)

    async def _same_session(self) -> str | None:
        first, *others = self._session_ids
        source = self._task.embedding.session.source
        return f"It began in {first}, and the page then {source} {others[0]}." if others else None
