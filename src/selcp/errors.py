"""The one error that users are meant to read."""


class InputError(ValueError):
    """A mistake in the data or the settings. The message names the cause and the fix.

    Examples
    --------
    >>> selcp.p_values([float("nan")], [1])
    Traceback (most recent call last):
    selcp.errors.InputError: the reference scores contain NaN; drop or impute those patients first
    """


class SettingNeeded(InputError):
    """One that a `setting` of the reader can mend. Each interface has its own words for that."""

    def __init__(self, cause: str, fix: str = "", setting: str = "") -> None:
        super().__init__(f"{cause}; {fix}" if fix else cause)
        self.cause, self.setting = cause, setting
