"""E-mail over SMTP, through the address guard."""

import smtplib
import socket
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import format_datetime
from textwrap import shorten
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.template.loader import render_to_string

from gateway.config.notifications import Channel
from gateway.identity.models import User
from gateway.outbound import client, guard
from gateway.outbound.errors import OutboundError

from . import credentials, mail_tokens
from .content import Content
from .errors import Undelivered
from .scrubbing import redacted

TIMEOUT_SECONDS = 10
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class _Connection(smtplib.SMTP):
    def __init__(self, channel: Channel, name: str) -> None:
        self.channel, self.setting = channel, f"notifications.{name}.network.allow"
        port = channel.port or _PORTS[channel.security]
        super().__init__(channel.host or "", port, _our_host(), TIMEOUT_SECONDS)

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        allow = self.channel.network.allow
        plain = guard.dial(host, port, timeout=timeout, allow=allow, setting=self.setting)
        if self.channel.security == "tls":
            return client.tls_context().wrap_socket(plain, server_hostname=host)
        return plain

    def login_by_oauth(self, username: str, tokens: mail_tokens.Tokens) -> None:
        self.ehlo_or_helo_if_needed()
        if "XOAUTH2" not in self.esmtp_features.get("auth", "").upper().split():
            raise Undelivered("The mail server does not offer a sign-in by OAuth (XOAUTH2).")
        # A server may explain a refusal in a second challenge, which takes an empty answer.
        answers = iter([f"user={username}\x01auth={tokens.bearer()}\x01\x01"])
        try:
            # A token is too long for the command's own line.
            self.auth(
                "XOAUTH2", lambda challenge=None: next(answers, ""), initial_response_ok=False
            )
        except smtplib.SMTPAuthenticationError as error:
            tokens.refused()
            raise Undelivered(
                f"The mail server refused the token ({error.smtp_code}). "
                "Check that the application may send as this mailbox."
            ) from None


def send(channel: Channel, content: Content) -> None:
    message = content.message
    mail = _compose(channel, content, _address(message.recipient))
    password = channel.password and credentials.reveal(message.workspace, channel.password.secret)
    try:
        with closing(_Connection(channel, message.channel)) as smtp:
            if channel.security == "starttls":
                smtp.starttls(context=client.tls_context())
            if channel.username and password:
                smtp.login(channel.username, password)
            elif channel.username and channel.oauth:
                allow, setting = channel.network.allow, smtp.setting
                tokens = mail_tokens.of(message.workspace, channel.oauth, allow, setting)
                smtp.login_by_oauth(channel.username, tokens)
            smtp.send_message(mail)
            with suppress(OSError):  # It has been accepted, and must not be sent again.
                smtp.quit()
    except smtplib.SMTPRecipientsRefused as error:
        code, _ = next(iter(error.recipients.values()))
        reason = f"The mail server refused the recipient ({code})."
        raise Undelivered(reason, final=code >= 500) from None
    except smtplib.SMTPAuthenticationError as error:
        raise Undelivered(f"The mail server refused the password ({error.smtp_code}).") from None
    except smtplib.SMTPResponseException as error:
        said = error.smtp_error
        said = redacted(said.decode(errors="replace") if isinstance(said, bytes) else said)
        final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        raise Undelivered(f"The mail server said {error.smtp_code} {said}", final=final) from None
    except OutboundError as error:
        raise Undelivered(str(error)) from None
    except UnicodeError:
        raise Undelivered("The username and the password must be ASCII.") from None
    except OSError as error:
        raise Undelivered(f"Cannot send through {channel.host}: {redacted(str(error))}") from None


def _address(user_id: str) -> str:
    address = User.objects.get(pk=user_id).email
    try:
        validate_email(address)
    except ValidationError:
        raise Undelivered("This person has no e-mail address.", final=True) from None
    return address


def _compose(channel: Channel, content: Content, address: str) -> EmailMessage:
    message, mail = content.message, EmailMessage()
    mail["From"], mail["To"] = channel.sender, address
    mail["Subject"] = shorten(content.title, 140, placeholder=" \u2026")
    mail["Date"] = format_datetime(message.created_at)
    # The same on every attempt, so that a mailbox can drop a repeat.
    mail["Message-ID"] = f"<{message.id}@{_our_host()}>"
    mail["Auto-Submitted"] = "auto-generated"
    for suffix, subtype in (("txt", "plain"), ("html", "html")):
        body = render_to_string(f"email/notification.{suffix}", {"content": content})
        mail.add_alternative(body, subtype=subtype, cte="quoted-printable")
    return mail


def _our_host() -> str:
    host = str(urlsplit(settings.PUBLIC_URL).hostname).encode("idna").decode()
    return f"[IPv6:{host}]" if ":" in host else host
