"""The error that users are meant to see."""


class UserError(ValueError):
    """Bad input or an unfit rig. The message names the cause and the fix."""
