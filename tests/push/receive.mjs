// Checks a push as its service would, and opens it as its browser would. JSON in, JSON out.
import { createECDH } from "node:crypto";
import { readFileSync } from "node:fs";
import ece from "http_ece";
import { importJWK, jwtVerify } from "jose";

const given = JSON.parse(readFileSync(0));
const bytes = (text) => Buffer.from(text, "base64url");

const point = bytes(given.applicationServerKey);
const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
const key = await importJWK({ kty: "EC", crv: "P-256", x, y }, "ES256");
const [, token] = given.authorization.match(/^vapid t=([^,]+),/);
await jwtVerify(token, key, { audience: given.audience, requiredClaims: ["exp", "sub"] });

const privateKey = createECDH("prime256v1");
privateKey.setPrivateKey(bytes(given.private));
process.stdout.write(ece.decrypt(bytes(given.body), { version: "aes128gcm", privateKey, authSecret: given.auth }));
