// npm's oidc-provider on loopback, with its own sign-in and consent pages. Any password will do.
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const { port, clients, people, resource, scopes } = JSON.parse(process.argv[1]);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients,
  jwks: { keys: [key] },
  cookies: { keys: ["for the tests"] },
  claims: { openid: ["sub"], email: ["email"], profile: ["preferred_username", "groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  features: {
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: () => ({ audience: resource, scope: scopes, accessTokenFormat: "jwt" }),
    },
  },
});
// Its pages would fetch a font from the internet.
provider.use(async (context, next) => {
  await next();
  context.set("Content-Security-Policy", "default-src 'self' 'unsafe-inline'");
});
provider.listen(port, "127.0.0.1");
