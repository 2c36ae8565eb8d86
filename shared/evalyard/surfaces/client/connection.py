"""Chooses the embedded or a remote Evalyard for the CLI and the Python API, calls it, and waits for its jobs."""

import contextlib
import getpass
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import platformdirs

from evalyard.core.caller import LOCAL_ORG, Caller
from evalyard.core.client import Client
from evalyard.core.clock import TimeLimit
from evalyard.core.errors import InvalidInput, NotFound, Unavailable
from evalyard.core.operation import In, Operation, Out
from evalyard.core.programs import Program
from evalyard.features.evals.local_code.attachments import LAPSE
from evalyard.features.evals.runs.operations.control import wait_for_eval_run
from evalyard.features.evals.runs.records import Run
from evalyard.features.platform.orgs.operations import whoami
from evalyard.features.platform.orgs.records import acting_in
from evalyard.surfaces.client.accounts import Account, Accounts
from evalyard.surfaces.client.client import EmbeddedClient, call_and_wait, until_ended
from evalyard.surfaces.client.code_files import CodeFiles, files_of, merged
from evalyard.surfaces.home import EmbeddedHome, Homes

if TYPE_CHECKING:
    from evalyard.features.evals.suites.operations.suites import SuiteDefinition
    from evalyard.surfaces.client.attachment import Attachment, Functions
    from evalyard.surfaces.client.remote import RemoteClient


@dataclass
class Connection:
    """The first `jobs_here` embedded jobs run in this process, and the rest in workers that outlive it."""

    homes: Homes
    accounts_file: Path
    given_url: str | None = None
    given_key: str | None = field(default=None, repr=False)
    pinned_org: str | None = None
    jobs_here: float = 0
    home: EmbeddedHome | None = None
    code_file: Path | None = None  # The suite file whose code this client runs for a server.
    stays: bool = True  # It waits for the jobs that it starts, so it can run code for them.
    files_read: set[Path] = field(default_factory=set)  # No output may replace these.
    has_local_code: bool = False  # Which may read files that nothing here names.
    loaded: dict[Path, "SuiteDefinition"] = field(default_factory=dict)  # Read ahead of the run that will take them.
    _attachments: dict[str, "Attachment"] = field(default_factory=dict)

    @classmethod
    def from_environment(
        cls, homes: Homes, url: str | None = None, api_key: str | None = None, org: str | None = None
    ) -> Self:
        folder = os.environ.get("EVALYARD_HOME") or platformdirs.user_config_dir("evalyard")
        return cls(
            homes,
            Path(folder).expanduser() / "accounts.json",
            given_url=url or os.environ.get("EVALYARD_URL") or None,
            given_key=api_key or os.environ.get("EVALYARD_API_KEY") or None,
            pinned_org=org or os.environ.get("EVALYARD_ORG") or None,
        )

    @cached_property
    def accounts(self) -> Accounts:
        return Accounts.read(self.accounts_file)

    @property
    def account_name(self) -> str | None:
        """A key in the environment comes before any login."""
        return None if self.given_key else self.accounts.chosen(self.given_url)

    @property
    def _account(self) -> Account | None:
        return self.accounts.accounts.get(self.account_name) if self.account_name else None

    @property
    def url(self) -> str | None:
        return self._account.url if self._account else self.given_url

    @property
    def api_key(self) -> str | None:
        return self._account.key if self._account else self.given_key

    @property
    def org(self) -> str | None:
        if self.pinned_org or self.given_key:
            return self.pinned_org
        return self._account.org if self._account else self.accounts.embedded_org

    @cached_property
    def client(self) -> "EmbeddedClient | RemoteClient":
        if self.url:
            from evalyard.surfaces.client.remote import RemoteClient

            if not self.api_key:
                raise InvalidInput("EVALYARD_URL is set, so set EVALYARD_API_KEY too, or run `evalyard auth login`.")
            return RemoteClient(self.url, self.api_key, self.org)
        if self.api_key:
            raise InvalidInput("EVALYARD_API_KEY is set, so EVALYARD_URL is needed too. Unset it to work embedded.")
        services = self.embedded().services
        owner = Caller(org=LOCAL_ORG, name=getpass.getuser(), role="staff", holder="person", surface="local")
        return EmbeddedClient(services.context(acting_in(services.records(), owner, self.org)))

    def require_pin(self, action: str) -> None:
        """Refuses the action unless the caller named an org, since `org use` in another shell could change it."""
        if not self.pinned_org:
            org = self.call(whoami, {}).org
            raise InvalidInput(f"{action}, so the org must be pinned. Add --org {org}, or set EVALYARD_ORG.")

    def embedded(self) -> EmbeddedHome:
        self.home = self.home or self.homes.embedded(jobs_here=self.jobs_here)
        return self.home

    def warn(self, text: str) -> None:
        logging.getLogger("evalyard").warning(text)

    def load(self, file: Path, *, quietly: bool = False) -> "SuiteDefinition":
        """Reads a suite file, and notes each file that it names, even if one of them is malformed."""
        from evalyard.formats.cases.reader import noting_files
        from evalyard.formats.cases.suite_file import load_suite

        with noting_files(self.files_read):
            suite = load_suite(file) if quietly else load_suite(file, self.warn)
        self.files_read |= files_of(suite.programs().values())
        self.has_local_code |= bool(suite.programs())
        return suite

    def remembered_files(self, slug: str, agent: str | None) -> list[Path]:
        """The suite files that would be read for the code of a server's suite."""
        found = (self._code_files.find(name) for name in (f"suite {slug}", f"agent {agent}"))
        return list(filter(None, found)) if self.url else []

    def call(
        self, operation: Operation[In, Out], request: In | Mapping[str, object], through: Client | None = None
    ) -> Out:
        """A request that needs local code is made again with that code attached, if this client knows where it is."""
        client = through or (self._attached_file(self.code_file) if self.code_file and self.url else self.client)
        try:
            return call_and_wait(client, operation, request)
        except InvalidInput as error:
            needed = error.details.get("local_code") if isinstance(error.details, dict) else None
            if not isinstance(needed, dict) or client is not self.client or not (attached := self._holder_of(needed)):
                raise
        return call_and_wait(attached, operation, request)

    def attach(self, suite: "SuiteDefinition", file: Path | None, functions: "Functions | None" = None) -> Client:
        """A client through which jobs can call the suite's local code. Embedded, only `functions` need one."""
        if not (self.url or functions) or not (code := suite.programs()):
            return self.client
        names = [f"suite {suite.slug}"]
        if isinstance(suite.agent, str):
            code = merged([code, self._code_files.agent_code(suite.agent)])
        elif suite.agent and getattr(suite.agent, "program", None):
            names.append(f"agent {suite.agent.key}")
        client = self._attach([*names, f"file {file}"] if file else names, code, functions or {})
        if file and self.url:
            for name in names:
                self._code_files.remember(name, file)
        return client

    def attach_suites(self, slugs: Iterable[str]) -> Client | None:
        """For a request that runs several stored suites: a client with all their code that is remembered here."""
        if self.code_file or not (self.url and self.stays):
            return None
        from evalyard.features.evals.suites.operations.suites import get_eval_suite
        from evalyard.formats.cases.suite_file import load_suite

        parts = []
        for slug in slugs:
            if local := (load_suite(file) if (file := self._code_files.find(f"suite {slug}")) else None):
                parts.append(local.programs())
            if local is None or isinstance(local.agent, str):
                with contextlib.suppress(NotFound):  # The request itself reports a suite that is missing.
                    agent = self.call(get_eval_suite, {"suite_slug": slug, "limit": 1}).agent
                    parts.append(self._code_files.agent_code(agent) if agent else {})
        return self._attach(["suites"], code, {}) if (code := merged(parts)) else None

    def _attach(self, names: list[str], code: Mapping[str, Program], functions: "Functions") -> Client:
        if not self.stays:
            raise InvalidInput("This suite has code that runs on this machine, so with a server it needs --watch.")
        from evalyard.surfaces.client.attachment import Attachment

        if earlier := self._attachments.get(names[0]):
            self._attachments = {name: one for name, one in self._attachments.items() if one is not earlier}
            earlier.close()
        runner = self.homes.programs() if self.url else self.embedded().services.programs
        assert runner
        attachment = Attachment(self.client, runner, code, functions)
        self._attachments |= dict.fromkeys(names, attachment)
        return attachment.client

    @property
    def _code_files(self) -> CodeFiles:
        return CodeFiles(self.accounts_file.parent, self.url or "")

    def _holder_of(self, needed: Mapping[str, object]) -> Client | None:
        for name in (f"suite {needed.get('suite')}", f"agent {needed.get('agent')}"):
            if attachment := self._attachments.get(name):
                return attachment.client
            if self.url and (file := self._code_files.find(name)):
                return self._attached_file(file)
        return None

    def _attached_file(self, file: Path) -> Client:
        from evalyard.formats.cases.suite_file import load_suite

        attachment = self._attachments.get(f"file {file}")
        return attachment.client if attachment else self.attach(load_suite(file), file)

    def find_run(self, run_id: str, wait_seconds: float = 0) -> Run:
        return self.call(wait_for_eval_run, {"run_id": run_id, "seconds": wait_seconds})

    def wait_for_run(self, run: Run, progress: Callable[[Run], object] | None = None) -> Run:
        def refresh() -> Run:
            if self.home and not self.home.workers.wait(0):
                self.home.workers.wait(0.25)  # The run is in this process, so this returns as soon as it ends.
                return self.find_run(run.id)
            # Leaving would abandon a run that needs this client's code, so a restart of the server is waited out.
            patience = TimeLimit.of(LAPSE.total_seconds() if self.url and self._attachments else 0)
            seconds = 0 if self.url else 1  # On AWS, a request that waited would hold a function for the whole run.
            while patience.left():
                with contextlib.suppress(Unavailable):
                    return self.find_run(run.id, wait_seconds=seconds)
                patience.sleep(0.5)
            return self.find_run(run.id, wait_seconds=seconds)

        return until_ended(run, refresh, progress, longest_pause=1 if self.url else 0)

    def close(self) -> None:
        for attachment in set(self._attachments.values()):
            attachment.close()
        self._attachments = {}
        if self.home:
            self.home.close()
