"""Takes one form from its first step to its submit, which is pressed once, and says what became of the lead."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evalyard.adapters.browser.inspection.analytics import Analytics
from evalyard.adapters.browser.inspection.delivery import Delivery
from evalyard.adapters.browser.inspection.filling import Filler
from evalyard.adapters.browser.inspection.visitor import PATIENT_MS, GaveUp, Unreachable, Visitor

_PRESSES = 40
_MENDS = 12
_STUCK = "The form does not go on to its next step."
_NO_WRITE = "The form was submitted, but no write carried the email address or, without one, the phone number."


class Interrupted(Exception):
    """The form went away before it was submitted, as when accepting a banner loads the page again."""


@dataclass
class Submission:
    """`_path` holds the signs of the steps so far, and `_spent` the buttons of each that did not go forward."""

    visitor: Visitor
    filler: Filler
    delivery: Delivery
    analytics: Analytics
    submitted: bool = False
    _path: list[str] = field(default_factory=list)
    _spent: set[tuple[str, str]] = field(default_factory=set)
    _mends: int = 0
    _dialogs: int = 0
    _errors: int = 0

    async def run(self, form: int) -> str:
        """Says what became of the lead. Raises GaveUp if it was not sent and that may be our doing."""
        tab = self.visitor.tab
        self._errors = len(tab.errors)
        for _ in range(_PRESSES):
            try:
                form, step = await self._fill(form)
            except Unreachable as why:
                return await self._blocked(form, "field", why)
            sign = step["sign"]
            if sign not in self._path:
                self._path.append(sign)
                self._mends = 0
            left = [one for one in step["buttons"] if (sign, one["key"]) not in self._spent]
            if not left and (self.submitted or not step["buttonless"]):
                return await self._loss(form, _NO_WRITE if self.submitted else "The form shows no button to send it.")
            button = left[0] if left else None
            try:
                await self._press(form, button)
            except Unreachable as why:
                if why.obstacle == "is gone" or (why.obstacle == "is disabled" and await self._mend(form, True)):
                    continue
                if why.obstacle == "is disabled" and len(left) > 1 and not self.delivery.token:
                    await self.visitor.press(left[1])
                    continue
                return await self._blocked(form, "button", why)
            following = await self._outcome(form, sign, button, alternatives=len(left) > 1)
            if self.delivery.sent:
                await self._await_conversion()
                return f"The test lead was sent to {', '.join(self.delivery.sent_to) or 'the page itself'}."
            if following is None:
                return await self._loss(form, _NO_WRITE if self.submitted else _STUCK)
            form = following
        raise GaveUp(f"The form had not been sent after {_PRESSES} presses.")

    async def _blocked(self, form: int, what: str, why: Unreachable) -> str:
        """A disabled button may be waiting for an answer, and a cover may be a picker that we left open."""
        if why.obstacle == "is disabled":
            return await self._loss(form, f"The {what} {why}")
        if self.filler.doubts and why.obstacle.startswith("is covered"):
            raise GaveUp(f"{self.filler.doubts[0]}, and then the {what} {why}")
        return f"The {what} {why}"

    async def _fill(self, form: int) -> tuple[int, Any]:
        """A page may draw its form anew when a field changes, or add fields to it a moment later."""
        tab = self.visitor.tab
        for _ in range(_MENDS):
            await self.filler.fill(form)
            step = await tab.call("step", form)
            if step and not step["buttonless"]:
                await tab.call("leaveFields", form)
                await self.visitor.wait(horizon=3_000, since="typing")
                before, step = step, await tab.call("step", form)
                if step and step["sign"] != before["sign"]:
                    continue
            if step:
                return form, step
            if (anew := await tab.call("current", form)) is None:
                raise Interrupted
            form = anew
        raise GaveUp("The form kept changing as it was filled in.")

    async def _press(self, form: int, button: Any) -> None:
        visitor = self.visitor
        await visitor.tab.call("trying", button and button["number"])
        if button:
            await visitor.aim(button)
        else:
            await visitor.wait(horizon=3_000, since="typing")
        await visitor.tab.call("readyToPress", form)
        self._dialogs = len(visitor.tab.dialogs)
        self.analytics.submitting()
        self.delivery.pressing()
        await (visitor.press(button) if button else visitor.key("Enter"))
        action = "submit" if self.delivery.token and not self.submitted else "press"
        self.submitted = bool(self.delivery.token)
        visitor.note(action, button["words"] if button else "Enter")

    async def _outcome(self, form: int, sign: str, button: Any, alternatives: bool) -> int | None:
        """The form to go on with, by what the press did. None if the lead was sent, or there is no way on."""
        visitor, delivery = self.visitor, self.delivery

        async def sent() -> bool:
            return delivery.sent

        for final in (False, True):
            if await (visitor.wait(sent, PATIENT_MS, final=True) if final else visitor.wait(sent)):
                return None
            now = await visitor.tab.call("afterPress", {"form": form, "token": delivery.token})
            # Once the address has been taken, an empty form that asks for it again is not a further step.
            blank = bool(now and delivery.token and now["contact"] and not now["holds"])
            same = bool(now and now["sign"] == sign)
            turned = bool(now and now["turned"] and not delivery.doubt)
            refused = now and now["kept"] and not turned and not delivery.wrote
            if refused and await self._mend(form, stuck=final and same):
                return form
            behind = self._path[: self._path.index(sign) + 1]
            if now and not blank and ((turned and same) or now["sign"] not in behind) and (final or not delivery.token):
                delivery.filling()
                await visitor.tab.call("newStep")
                if turned:
                    await visitor.tab.call("startOver")
                return int(now["number"])
        delivery.filling()
        unsure = button and alternatives and not button["sure"] and not delivery.wrote
        if now is None or not unsure or (blank and (now["sign"] != sign or await visitor.tab.call("newLines"))):
            return None
        # It went back, emptied the form or did nothing, so it was not the way forward.
        self._spent.add((sign, button["key"]))
        await visitor.tab.call("startOver")
        return int(now["number"])

    async def _mend(self, form: int, stuck: bool = False) -> bool:
        """Whether the page refused something that can be put another way. A refused press has submitted nothing."""
        refusal = await self._refusal(form, mend=self._mends < _MENDS, stuck=stuck)
        if not refusal or not (refusal["again"] or refusal["choice"]):
            return False
        self._mends += 1
        self.delivery.filling()
        if complaint := f"{refusal['field']} {refusal['message']}".strip():
            self.visitor.note("refused", complaint)
        if refusal["choice"]:
            with suppress(Unreachable):
                await self.visitor.press(refusal["choice"], patient=False)
                self.visitor.note("choose", refusal["choice"]["words"])
                await self.visitor.wait()
        return True

    async def _refusal(self, form: int, **options: bool) -> Any:
        tab = self.visitor.tab
        return await tab.call("refusal", {"form": form, "dialogs": tab.dialogs[self._dialogs :], **options})

    async def _await_conversion(self) -> None:
        """A thank-you page may have yet to load and fire its events. Whether it does, the lead has been sent."""

        async def converted() -> bool:
            return bool(self.delivery.posted and self.analytics.conversion())

        with suppress(GaveUp):
            for _ in range(2):
                if await self.visitor.wait(converted, 3_000):
                    break

    async def _loss(self, form: int, plainly: str) -> str:
        """Says how the page lost the lead, or raises GaveUp if it may only have been waiting for something from us."""
        tab, delivery = self.visitor.tab, self.delivery
        if await tab.call("mails", form):
            return "The form only opens the visitor's mail program."
        if delivery.doubt:
            raise GaveUp(delivery.doubt)
        now = await tab.call("afterPress", {"form": form, "token": delivery.token})
        waiting = now and (now["holds"] or now["kept"] or not delivery.token) and not delivery.wrote
        refusal = await self._refusal(now["number"]) if waiting and len(tab.errors) == self._errors else None
        if not refusal:
            return f"{plainly} {delivery.aside}".strip()
        quoted = f' It said: "{refusal["message"]}"' if refusal["message"] else ""
        if refusal["address"] and not delivery.checked_elsewhere:
            return f'The field "{refusal["field"]}" refuses a valid email address.{quoted}'
        if doubt := refusal["obstacle"] or next(iter(self.filler.doubts), "") or refusal["undone"]:
            raise GaveUp(f"{doubt}, and the form would not go without it.{quoted}")
        if refusal["hidden"]:
            return f'The form requires the field "{refusal["hidden"]}", which no visitor can see.'
        if delivery.checked_elsewhere:
            raise GaveUp(f"The form may need a real answer from {delivery.checked_elsewhere}, which is mocked.")
        if refusal["field"]:
            raise GaveUp(f'The form refused every value that was tried in "{refusal["field"]}".{quoted}')
        if refusal["message"]:
            raise GaveUp(f"The form refused what was filled in.{quoted}")
        plainly = _STUCK if refusal["midway"] and plainly == _NO_WRITE else plainly
        return f"{plainly} {delivery.aside}".strip()
