const assert = require("node:assert");
const test = require("node:test");
const { add } = require("../calc.js");

test("adds", () => assert.equal(add(1, 2), 3));
