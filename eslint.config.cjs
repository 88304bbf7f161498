const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
    js.configs.recommended,
    {
        // The scripts run in Node, and hand some of their functions to a browser.
        languageOptions: { globals: { ...globals.node, ...globals.browser } },
        rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
    },
];
