"""What the engine does besides finding duplicates. Each feature has a module: see base.py."""

from streamdedup.core.features.base import Feature
from streamdedup.core.features.blocks import Blocks
from streamdedup.core.features.carried_splits import CarriedSplits
from streamdedup.core.features.growth import Growth
from streamdedup.core.features.hidden_by_dates import HiddenByDates
from streamdedup.core.features.keeping import Keeping
from streamdedup.core.features.late_uses import LateUses
from streamdedup.core.features.leads import Leads
from streamdedup.core.features.pickups import Pickups
from streamdedup.core.features.splits import Splits
from streamdedup.core.features.tickets import Tickets
from streamdedup.core.features.withdrawals import Withdrawals
from streamdedup.store.header import Header


def features_for(header: Header) -> list[Feature]:
    """Give the features for a store with this header. If two disagree, the earlier one wins."""
    return [
        Blocks(header),
        HiddenByDates(),
        Withdrawals(),
        Splits(),
        *([CarriedSplits(header.carried_splits)] if header.carried_splits else []),
        Leads(),
        Growth(),
        Keeping(),
        Pickups(header),
        LateUses(),
        Tickets(),
    ]
