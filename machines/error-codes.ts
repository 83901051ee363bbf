/**
 * Every `errorCode` with which the node itself ends a task. A model's provider has further codes of its own.
 * After a change, `npm run docs` rewrites docs/errors.md.
 */
export const ERROR_CODES = {
  A2A_HISTORY_UNAVAILABLE: {
    cause: "The conversation's session is missing, damaged or erased, or its preset is gone. Nothing ran.",
    remedy:
      'Show the message to your user. Start a new conversation, or wait until an operator has restored or reset this one.',
  },
  ACCESS_DENIED: {
    cause: "The conversation's directory or preset is not allowed at the caller's access level.",
    remedy: 'Start a new conversation. If that fails too, the operator must choose another preset.',
  },
  AGENT_UNAVAILABLE: {
    cause: 'dsh could not start the agent, or its named agent has been removed.',
    remedy: "Send the task again later. The node's log has the cause.",
  },
  BLOCKED: {
    cause: "A policy of the dsh host blocked the agent's turn.",
    remedy: 'Change the request, or ask the operator about the policy.',
  },
  BUDGET_EXCEEDED: {
    cause: 'The task has used up its tokens, or the caller its tokens for the day.',
    remedy: 'Go on in a new task. If the daily budget is spent, wait until 00:00 UTC.',
  },
  CONVERSATION_TOO_LARGE: {
    cause: "A confined caller's conversation has outgrown its share of the node's memory.",
    remedy: 'Start a new conversation, or have the operator raise `--max-old-space-size`.',
  },
  INPUT_TIMEOUT: {
    cause:
      "A question or approval had no answer within `agent.inputTimeoutMs`, or the task waited that long behind an operator's turn in dsh's chat.",
    remedy: 'Send a new task to the same conversation.',
  },
  INVALID_OUTPUT: {
    cause: 'The agent gave three answers that did not satisfy `outputSchema`.',
    remedy: 'Simplify the schema or clarify the request. The message says what was wrong.',
  },
  MAX_TOKENS: {
    cause: 'The model reached its output limit. The task keeps the text so far.',
    remedy: 'Ask for the rest in the same conversation.',
  },
  NODE_RESTARTED: {
    cause:
      'The node stopped during a tool call with side effects, or the task was interrupted repeatedly with no progress.',
    remedy: 'Check what the tool named in the message did, then send a new task to the same conversation.',
  },
  NODE_RESTORED: {
    cause: 'The node was restored from a backup in which the task was still open.',
    remedy: 'Check whether the task ran after that backup. If not, send it again.',
  },
  PATCH_UNAVAILABLE: {
    cause: '`changes.patch` could not be made, or was too large. The changed files are kept.',
    remedy: 'Ask the agent to remove large files. The next patch holds all the changes.',
  },
  QUEUE_TIMEOUT: {
    cause: 'No slot became free in time. The task is rejected, and nothing ran.',
    remedy: 'Send it again. With `returnImmediately`, it waits without limit by default.',
  },
  QUOTA_EXCEEDED: {
    cause: "A confined caller's files have filled its disk quota.",
    remedy: 'Ask the agent to remove files, or have the operator erase old conversations or raise the quota.',
  },
  REPOSITORY_UNAVAILABLE: {
    cause: 'The fetch of the repository failed, or git does not know the ref.',
    remedy: "Check the ref. For a failed fetch, the node's log has git's error.",
  },
  SANDBOX_UNAVAILABLE: {
    cause: 'bubblewrap cannot run on the node, so a caller with `sandbox` access gets no agent.',
    remedy: 'Pass the message to the operator. It says what to install or allow.',
  },
  STREAM_ERROR: {
    cause: 'The model reported an error partway through its reply. The task keeps the text so far.',
    remedy: 'Send the task again.',
  },
  TURN_TIMEOUT: {
    cause: 'The task worked for longer than `agent.turnTimeoutMs`, and was stopped.',
    remedy: 'Ask the agent to go on in a new task, or split the work.',
  },
  UNKNOWN: {
    cause: 'The turn ended with an error that has no code of its own.',
    remedy: 'Check what the agent did before you send the task again, and tell the operator.',
  },
  WORKSPACE_UNAVAILABLE: {
    cause: "The conversation's files are not on this node. Nothing ran.",
    remedy: 'Start a new conversation, or wait until an operator has restored the files or reset this one.',
  },
} as const satisfies Record<string, { cause: string; remedy: string }>
