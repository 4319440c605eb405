"""Which sentence model a reference store has. Vectors of different models cannot be compared."""

from pathlib import Path

from streamdedup.errors import SettingsError
from streamdedup.meaning.encoder import DEFAULT_MODEL, Encoder
from streamdedup.meaning.vectors import packed, unpacked
from streamdedup.store.header import SentenceModel

# A model is recognised by its vector for this sentence, so that a copy in a folder is accepted and
# changed weights are not. Stores hold that vector, so the sentence must never change.
_PROBE = "The ministry said on Monday that 12 ships had left the port, und das Wetter blieb schön."
_SAME_VECTOR = 0.995


def name_to_load(stored: SentenceModel | None, wanted: str | None) -> str:
    """Give the wanted model, else the store's, else the default.

    Raises SettingsError if the names show that they are different models, which spares a download.
    """
    if not (wanted and stored):
        return wanted or (stored.name if stored else DEFAULT_MODEL)
    has_folder = Path(wanted).is_dir() or Path(stored.name).is_absolute()
    if not has_folder and Path(wanted).name != Path(stored.name).name:
        raise _refusal(stored, wanted)
    return wanted


def record_of(encoder: Encoder) -> SentenceModel:
    """Give what a store records of this encoder's model."""
    name = str(Path(encoder.name).resolve()) if Path(encoder.name).is_dir() else encoder.name
    return SentenceModel(name, packed(encoder.encode([[_PROBE]])[0]))


def check_agreement(stored: SentenceModel, own: SentenceModel) -> None:
    """Raise SettingsError unless both are the same model, whatever their names."""
    ours, theirs = (unpacked(each.probe, 1)[0] for each in (own, stored))
    if len(ours) != len(theirs) or ours @ theirs < _SAME_VECTOR:
        raise _refusal(stored, own.name)


def _refusal(stored: SentenceModel, name: str) -> SettingsError:
    other = "which now gives other vectors" if name == stored.name else f"not {name}"
    return SettingsError(
        f"the reference was filled with the sentence model {stored.name}, {other}."
        " Use its model, or fill a new reference"
    )
