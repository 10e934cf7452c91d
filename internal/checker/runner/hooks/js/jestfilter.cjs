// Narrows Jest to the planned files, if it has any of them.
'use strict';
const { plan } = require('./report.cjs');

/** @param {string[]} paths */
module.exports = (paths) => {
  const planned = paths.filter((path) => plan.files.includes(path));
  const { version } = require('module').createRequire(require('fs').realpathSync(process.argv[1]))('../package.json');
  const kept = planned.length > 0 ? planned : paths;
  return { filtered: parseInt(version, 10) < 30 ? kept.map((test) => ({ test })) : kept };
};
