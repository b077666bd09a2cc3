"""The one error that users are meant to read."""


class InputError(ValueError):
    """A mistake in the data or the settings. The message names the cause and the fix.

    Examples
    --------
    >>> selcp.p_values([float("nan")], [1])
    Traceback (most recent call last):
    selcp.errors.InputError: the reference scores contain NaN; drop or impute those patients first
    """
