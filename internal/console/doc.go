// Package console is a team's server for approvals and records. It is optional:
// the gate knows it only as an approval.Console, and decides every call locally.
//
// Begin with package wire, which has all that a machine and the server say to each
// other. Package machine is one side of that, and server with store the other.
// The tests here play them together, with the real program.
package console
