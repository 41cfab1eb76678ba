from bot.ui import Option, Param, Reply, Signature

SIGNATURES = [
    Signature("agent", "use", "Pick", (Param("name", "Which", "agent", required=False),)),
    Signature("agent", "ask", "Ask", (Param("name", "Which", "agent"), Param("text", "Q", "text"))),
    Signature("agent-admin", "register", "Add", (Param("file", "It", "file", required=False),)),
]


class Recorder:
    """A listener that keeps what it is told, and answers each command with `replies`."""

    def __init__(self):
        self.messages, self.deletions, self.requests = [], [], []
        self.followed, self.workspaces = set(), {}
        self.replies = [Reply("ok")]
        self.connections = 0

    async def follows(self, place):
        return place.thread in self.followed

    async def receive(self, message):
        self.messages.append(message)

    async def deleted(self, platform, channel, message_id):
        self.deletions.append((channel, message_id))

    async def act(self, request):
        self.requests.append(request)
        for reply in self.replies:
            await request.respond(reply)

    async def suggest(self, place, person, typed):
        return [Option(name, name) for name in ("dice", "assistant") if name.startswith(typed)]

    def signatures(self):
        return SIGNATURES

    async def choose_workspace(self, person, among):
        return self.workspaces.get(person)

    async def remember_workspace(self, person, workspace):
        self.workspaces[person] = workspace

    def reconnected(self, platform):
        self.connections += 1
