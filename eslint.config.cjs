const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
    js.configs.recommended,
    { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
    {
        // These run in Node, and hand some of their functions to a browser.
        ignores: ['src/**'],
        languageOptions: { globals: { ...globals.node, ...globals.browser } },
    },
    {
        files: ['src/**/*.js'],
        languageOptions: { globals: globals.browser },
        rules: { 'max-len': ['error', 100], 'no-shadow': 'error' },
    },
];
