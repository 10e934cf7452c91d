// Loaded into every Node process. In Jest, Vitest or Mocha it adds belay's
// reporter and follows the plan. A shim could not: npm puts the project's own
// tools first on PATH.
'use strict';
const { argv, env } = process;
const tool = /\/\.?bin\/_?(jest|vitest|mocha)$|\/node_modules\/(jest|vitest|mocha)(?:-cli)?\/(?:bin\/|vitest\.mjs$|lib\/cli\/)/.exec(argv[1] || '');
if (tool && env.BELAY_REPORTS) instrument(tool[1] || tool[2]);

/** @param {string} name */
function instrument(name) {
  const { plan } = require('./report.cjs');
  const also = Object.values(plan.also).flat();
  const files = plan.files.filter((file) => /\.[cm]?[jt]sx?$/.test(file));
  /** @param {RegExp} flag */
  const has = (flag) => argv.slice(2).some((arg) => flag.test(arg));
  /** @param {string[]} args */
  const add = (...args) => argv.splice(argv.includes('--') ? argv.indexOf('--') : argv.length, 0, ...args);
  // A coverage threshold needs every test.
  const narrow = files.length > 0 && !has(/^--(collect-?)?coverage/i) && !env.NODE_V8_COVERAGE && !env.NYC_CONFIG;

  if (also.length > 0) widenNameFilter(also, name === 'mocha' ? /^(-g|--grep)(=|$)/ : /^(-t|--testNamePattern|--test-name-pattern)(=|$)/);
  if (name === 'mocha') {
    require('./mocha.cjs')(also.length > 0);
    return;
  }
  delete env.BELAY_REPORTS;
  if (name === 'jest') {
    if (!has(/^--reporters/)) add('--reporters=default');
    add(`--reporters=${__dirname}/jest.cjs`);
    if (narrow && !has(/^--filter/)) add(`--filter=${__dirname}/jestfilter.cjs`, '--coverage=false');
    return;
  }
  // Vitest joins file filters with "or", so only a command that has none can be narrowed.
  if (narrow && !has(/^(?!run$|-)/)) add(...files, '--passWithNoTests', '--coverage.enabled=false');
  if (!has(/^--reporter/)) add('--reporter=default');
  add(`--reporter=${__dirname}/vitest.cjs`);
  if (also.length > 0) {
    const at = argv.findIndex((arg) => /^--bail(=|$)/.test(arg));
    if (at > 0) argv.splice(at, argv[at] === '--bail' ? 2 : 1);
    add('--bail=0');
  }
}

/**
 * @param {string[]} names
 * @param {RegExp} flag
 */
function widenNameFilter(names, flag) {
  const at = argv.findIndex((arg) => flag.test(arg));
  if (at > 0) argv[argv[at].includes('=') ? at : at + 1] += `|${names.join('|')}`;
}
