"""The five ai-talk scripts, a module each, and the skill that teaches them to a coding agent."""
