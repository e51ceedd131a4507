"""How agents and people come by their credentials: OAuth, company tokens, sign-in, invitations."""
