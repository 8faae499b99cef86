// Package actors is the cluster: a scheduler actor and a pool actor per VM pool
// in each server, a node actor in each agent, and a short-lived actor per move.
//
// An actor translates messages and owns one piece of state. The decisions are
// made in package scheduler. Whatever can block (a journal write, a provider
// call, a process, a transfer) runs beside the mailbox and answers by message.
package actors
