import {
  faultOf,
  QueryError,
  type ParameterConstant,
  type Expr,
  type FieldSpec,
  type ParameterValue,
  type QueryLocation,
} from '#plan';

export interface PluginArgument {
  readonly expr: Expr;
  readonly at: QueryLocation;
}

function constantOf(expr: Expr): ParameterConstant | undefined {
  if (expr.kind === 'literal') return expr.value;
  return expr.kind === 'call' && ['true', 'false'].includes(expr.name) ? expr.name === 'true' : undefined;
}

function parameterOf(parameter: FieldSpec, { expr, at }: PluginArgument): ParameterValue {
  const members = (expr.kind === 'sequence' ? expr.operands : [expr]).map(constantOf);
  if (!members.every((member) => member !== undefined))
    throw new QueryError(`The parameter "${parameter.name}" must be a constant, such as 5 or "text".`, at);
  const value = parameter.list || members.length !== 1 ? members : members[0];
  const fault = faultOf(parameter, value);
  if (fault) throw new QueryError(`The parameter "${parameter.name}" ${fault}.`, at);
  return value;
}

/** Gives the values of an export's parameters. `lacks` is called to refuse a call that leaves a required one out. */
export function parametersOf(
  parameters: readonly FieldSpec[],
  given: ReadonlyMap<string, PluginArgument>,
  lacks: (what: string) => never,
): ParameterValue[] {
  return parameters.map((parameter) => {
    const argument = given.get(parameter.name);
    if (argument) return parameterOf(parameter, argument);
    return parameter.default ?? lacks(`its parameter "${parameter.name}"`);
  });
}
