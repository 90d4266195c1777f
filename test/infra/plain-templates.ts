/** What CloudFormation would create from a template of infra/, in one account and region. */
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

const FUNCTIONS = ['Ref', 'Condition', 'GetAtt', 'Sub', 'If', 'Equals', 'Not', 'And', 'Or', 'Split', 'Join'];

const customTags = FUNCTIONS.flatMap((name) => [
  { tag: `!${name}`, resolve: (text) => ({ [`!${name}`]: text }) },
  { tag: `!${name}`, collection: 'seq', resolve: (items) => ({ [`!${name}`]: items.toJSON() }) },
]);

export const readTemplate = (file) => parse(readFileSync(file, 'utf8'), { customTags });

/** The resources by logical id. A reference to one of them gives `<Id>`, and fails if it is not created. */
export function stackOf(file, { account = '444455556666', region = 'eu-west-1', ...given } = {}) {
  const { Parameters, Conditions, Resources } = readTemplate(file);
  const values = { 'AWS::Partition': 'aws', 'AWS::AccountId': account, 'AWS::Region': region };
  for (const name of Object.keys(given)) if (!Parameters[name]) throw new Error(`there is no parameter ${name}`);
  for (const [name, { Default, AllowedPattern = '' }] of Object.entries(Parameters)) {
    values[name] = given[name] ?? Default;
    if (values[name] === undefined || !RegExp(AllowedPattern).test(values[name])) throw new Error(`bad ${name}`);
  }

  const holds = (condition) => condition === undefined || evaluate(Conditions[condition]);
  function lookUp(name) {
    if (name in values || name === 'AWS::NoValue') return values[name];
    if (!holds(Resources[name.split('.')[0]].Condition)) throw new Error(`${name} is not created`);
    return `<${name}>`;
  }
  const functions = {
    '!Ref': lookUp,
    '!GetAtt': lookUp,
    '!Condition': holds,
    '!Sub': (input) => {
      const [text, own = {}] = [input].flat();
      return text.replace(/\$\{(.+?)\}/g, (_, name) => evaluate(own[name]) ?? lookUp(name));
    },
    '!If': ([condition, yes, no]) => evaluate(holds(condition) ? yes : no),
    '!Equals': ([a, b]) => evaluate(a) === evaluate(b),
    '!Not': ([one]) => !evaluate(one),
    '!And': (all) => all.every(evaluate),
    '!Or': (any) => any.some(evaluate),
    '!Split': ([delimiter, text]) => evaluate(text).split(delimiter),
    '!Join': ([delimiter, items]) => evaluate(items).join(delimiter),
  };
  function evaluate(value) {
    if (Array.isArray(value)) return value.map(evaluate).filter((item) => item !== undefined);
    if (typeof value !== 'object') return value;
    const [name] = Object.keys(value);
    if (functions[name]) return functions[name](value[name]);
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, evaluate(inner)]));
  }
  return evaluate(Object.fromEntries(Object.entries(Resources).filter(([, { Condition }]) => holds(Condition))));
}

const fits = (patterns, value) =>
  [patterns].flat().some((pattern) => RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`).test(value));

export const grants = ({ Statement }, action, resource) =>
  Statement.some(
    ({ Effect, Action, Resource }) => Effect === 'Allow' && fits(Action, action) && fits(Resource, resource),
  );
