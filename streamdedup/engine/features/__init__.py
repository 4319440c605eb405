"""What the engine does besides finding duplicates. Each feature has a module: see base.py."""

from streamdedup.engine.features.base import Feature
from streamdedup.engine.features.blocks import Blocks
from streamdedup.engine.features.carried_splits import CarriedSplits
from streamdedup.engine.features.growth import Growth
from streamdedup.engine.features.hidden_by_dates import HiddenByDates
from streamdedup.engine.features.keeping import Keeping
from streamdedup.engine.features.late_uses import LateUses
from streamdedup.engine.features.leads import Leads
from streamdedup.engine.features.pickups import Pickups
from streamdedup.engine.features.splits import Splits
from streamdedup.engine.features.tickets import Tickets
from streamdedup.engine.features.withdrawals import Withdrawals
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
