"""`trialbook mcp`: the client's calls as tools for an agent."""
