// An oidc-provider on loopback, which prints its URL and then obeys one JSON command on each line
// of standard input, answering each with a line of JSON.
import { createPrivateKey, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

import { Provider } from "oidc-provider";

// The library prints its notices there, and standard output is for the answers.
console.info = console.error;

const SCOPES = "vault other";
const CLIENT = { client_id: "agent", client_secret: "the-secret-of-the-agent" };
const KINDS = {
  RS256: ["rsa", { modulusLength: 2048 }],
  PS256: ["rsa", { modulusLength: 2048 }],
  ES256: ["ec", { namedCurve: "P-256" }],
  EdDSA: ["ed25519", {}],
};

const newKeys = () =>
  Object.entries(KINDS).map(([alg, kind]) => ({
    ...generateKeyPairSync(...kind).privateKey.export({ format: "jwk" }),
    alg,
    kid: randomUUID(),
  }));

const state = { keys: newKeys(), alg: "RS256", isDown: false, fetches: 0 };
const server = createServer((request, response) => {
  if (state.isDown) return request.socket.destroy();
  if (request.url.endsWith("/jwks")) state.fetches += 1;
  return state.handle(request, response);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

function configure() {
  const getResourceServerInfo = (_, audience) => ({
    audience,
    scope: SCOPES,
    accessTokenFormat: "jwt",
    jwt: { sign: { alg: state.alg } },
  });
  state.handle = new Provider(issuer, {
    clients: [{ ...CLIENT, grant_types: ["client_credentials"], redirect_uris: [], response_types: [] }],
    jwks: { keys: state.keys },
    ttl: { ClientCredentials: 600 },
    features: {
      clientCredentials: { enabled: true },
      devInteractions: { enabled: false },
      resourceIndicators: { enabled: true, getResourceServerInfo },
    },
  }).callback();
}

const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

const commands = {
  async token({ resource, scope, alg = "RS256" }) {
    state.alg = alg;
    const response = await fetch(`${issuer}/token`, {
      method: "POST",
      headers: { authorization: `Basic ${btoa(Object.values(CLIENT).join(":"))}` },
      body: new URLSearchParams({ grant_type: "client_credentials", resource, scope }),
    });
    const answer = await response.json();
    return answer.access_token ?? answer;
  },
  // A token with other members, signed again with the issuer's RSA key. A null removes a member.
  changed({ token, header, claims }) {
    const [head, body] = token.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
    const merge = (...parts) => Object.fromEntries(Object.entries(Object.assign(...parts)).filter(([, it]) => it !== null));
    const message = `${encode(merge(head, header))}.${encode(merge(body, claims))}`;
    const key = createPrivateKey({ key: state.keys[0], format: "jwk" });
    return `${message}.${head.alg === "none" ? "" : sign("sha256", Buffer.from(message), key).toString("base64url")}`;
  },
  rotate() {
    state.keys = newKeys();
    configure();
  },
  down({ isDown }) {
    state.isDown = isDown;
  },
  fetches: () => state.fetches,
};

configure();
console.log(JSON.stringify(issuer));
for await (const line of createInterface({ input: process.stdin })) {
  const [name, options] = JSON.parse(line);
  console.log(JSON.stringify((await commands[name](options)) ?? null));
}
process.exit();
