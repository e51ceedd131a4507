"""How an outbound request fails. Messages name a host, never a path, header or body."""


class OutboundError(Exception):
    pass


class NotDelivered(OutboundError):
    """No byte of the request left this process."""


class Refused(NotDelivered):
    """The address guard said no."""


class Interrupted(OutboundError):
    """The request may have arrived, and no whole reply came back."""


class TooLarge(Interrupted):
    pass
