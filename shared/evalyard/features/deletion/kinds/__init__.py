"""The kinds of thing that can be deleted. Each is one class in one file, listed here."""

from evalyard.features.deletion.kinds.agent import OneAgent
from evalyard.features.deletion.kinds.base import Deletable
from evalyard.features.deletion.kinds.leads import Leads
from evalyard.features.deletion.kinds.old_data import OldData
from evalyard.features.deletion.kinds.org import OneOrg
from evalyard.features.deletion.kinds.runs import OneRun
from evalyard.features.deletion.kinds.session import OldCopies, OneSession
from evalyard.features.deletion.kinds.suite import OneSuite

# A deletion is stored with the name of its class, so these names never change.
KINDS: dict[str, type[Deletable]] = {
    kind.__name__: kind for kind in (OneRun, OneSuite, OneAgent, Leads, OneSession, OneOrg, OldData, OldCopies)
}
