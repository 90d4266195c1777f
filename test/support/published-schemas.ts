import { readFileSync } from 'node:fs';
import Ajv from 'ajv/dist/2020.js';

/** The ways in which a value breaks one of the JSON Schemas in docs/, as a user's validator would find them. */
export function violations(name, value) {
  const validate = new Ajv({ validateFormats: false }).compile(
    JSON.parse(readFileSync(`docs/schemas/${name}.json`, 'utf8')),
  );
  return validate(value) ? [] : validate.errors;
}
