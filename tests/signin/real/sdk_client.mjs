// The OAuth client of either TypeScript SDK. See test_sdk_clients.py for what it reads and prints.
import { createInterface } from "node:readline";

const [{ url, redirect, calls, document }, name] = [JSON.parse(process.argv[1]), process.argv[2]];
const modules = name.endsWith("/sdk") ? ["index", "auth", "streamableHttp"].map((each) => `${name}/client/${each}.js`) : [name];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((each) => import(each)))));
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const say = (message) => console.log(JSON.stringify(message));

const kept = {};
const authProvider = {
  redirectUrl: redirect,
  clientMetadataUrl: document ?? undefined,
  clientMetadata: {
    client_name: "SDK client",
    redirect_uris: [redirect],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (state) => void (kept.discovery = state),
  redirectToAuthorization: (address) => say({ authorize: String(address) }),
};

let transport, client;
async function authorized(action) {
  try {
    return await action();
  } catch (error) {
    if (!(error instanceof sdk.UnauthorizedError)) throw error;
    const answer = new URL((await lines.next()).value).searchParams;
    await transport.finishAuth(name.endsWith("/sdk") ? answer.get("code") : answer);
    return action();
  }
}

await authorized(() => {
  transport = new sdk.StreamableHTTPClientTransport(new URL(url), { authProvider });
  client = new sdk.Client({ name: "test", version: "1" });
  return client.connect(transport);
});
for (const call of calls) {
  if (call === "expire") {
    kept.tokens.access_token = "cso_expired";
    continue;
  }
  if (call === "pause") {
    await lines.next();
    continue;
  }
  const result = await authorized(() => client.callTool(call));
  say({ text: result.content[0].text, refresh_token: kept.tokens.refresh_token });
}
process.exit(0);
