// Reads a JSON array of schemas on standard input, and prints what OpenAI's SDK makes of each for
// strict mode, or null where it refuses one.
import { json } from "node:stream/consumers";
import { toStrictJsonSchema } from "openai/lib/transform";

const SCALARS = ["string", "number", "integer", "boolean"];

// The SDK refuses an optional field that takes no null. This writes one as its zod helper does.
function nullable({ description, ...rules }) {
  const isBare = Object.keys(rules).length === 1 && SCALARS.includes(rules.type);
  if (isBare) return { description, type: [rules.type, "null"] };
  const takesNull = [rules, ...(rules.anyOf ?? [])].some(({ type }) => [type].flat().includes("null"));
  return takesNull ? { description, ...rules } : { description, anyOf: [rules, { type: "null" }] };
}

function allowNulls(schema) {
  const fields = schema.properties ?? {};
  const inner = [schema.items, schema.anyOf, Object.values(fields), Object.values(schema.$defs ?? {})];
  inner.flat().filter(Boolean).forEach(allowNulls);
  for (const name of Object.keys(fields)) {
    if (!schema.required?.includes(name)) fields[name] = nullable(fields[name]);
  }
}

function strict(schema) {
  try {
    allowNulls(schema);
    return toStrictJsonSchema(schema);
  } catch {
    return null;
  }
}

console.log(JSON.stringify((await json(process.stdin)).map(strict)));
