"""The error that users are meant to see."""


class UserError(ValueError):
    """Bad input or an unfit rig. The message names the cause and the fix."""


def explain(error: OSError) -> str:
    where = f" ({error.filename})" if error.filename else ""
    return f"{error.strerror or error}{where}. Check the path, rights and free space."
