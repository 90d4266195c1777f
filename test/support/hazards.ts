/** What makes a remedy unsafe to paste. */
import { split } from 'shlex';

const GRANT = /^aws iam put-role-policy (--role-name \S+ --policy-name \S+)/;
/** Karpenter's own policy allows these on `*` with no condition. */
const UNSCOPED = [
  'iam:ListInstanceProfiles',
  'iam:GetInstanceProfile',
  'pricing:GetProducts',
  'ec2:DescribeInstanceStatus',
];

export const statementsIn = (command) => JSON.parse(split(command).at(-1)).Statement;

const isWide = ({ Action, Resource, Condition }) =>
  Action.includes('*') ||
  (!Condition && !UNSCOPED.includes(Action) && Resource.some((arn) => /^\*$|:(?:instance|role)\/\*$/.test(arn)));

/** Without what is in single quotes, which the shell does not act on. */
const syntaxOf = (command) => command.replace(/'[^']*'/g, '');

const HAZARDS = {
  "changes the user's kubeconfig": ({ command }) =>
    /kubectl config (?!current-context)|KUBECONFIG=/.test(command) ||
    (command.includes('update-kubeconfig') && !command.endsWith('--kubeconfig ~/.karpwatch/kubeconfig')),
  'may overwrite a file': ({ command }) => />(?! "\$\(mktemp )|\b(?:tee|cp|mv|rm) /.test(syntaxOf(command)),
  'needs a variable from another step': ({ command }) => /\$[{\w]/.test(syntaxOf(command)),
  "drops the release's values": ({ command }) =>
    command.includes('helm upgrade') && !command.includes('--reset-then-reuse-values'),
  'changes IAM other than by an inline policy': ({ command }) =>
    /aws iam (?!get-|list-|simulate-|create-service-linked-role |(?:put|delete)-role-policy )/.test(command),
  'calls a grant safe': ({ command, risk }) => risk === 'safe' && /put-role-policy|-access-entry/.test(command),
  'grants a write on everything': ({ command }) => GRANT.test(command) && statementsIn(command).some(isWide),
  'is a grant that nothing takes back': ({ command }, later) =>
    GRANT.test(command) &&
    !later.some((step) => step.command === `aws iam delete-role-policy ${GRANT.exec(command)[1]}`),
  'is destructive, with no condition': ({ risk, onlyIf }) => risk === 'destructive' && !onlyIf,
};

export const hazardsIn = (remedy) =>
  remedy.flatMap((step, index) =>
    Object.entries(HAZARDS)
      .filter(([, applies]) => applies({ ...step, command: step.command ?? '' }, remedy.slice(index + 1)))
      .map(([hazard]) => `${hazard}: ${step.command ?? step.text}`),
  );
