// A ClusterLinkHub on ASP.NET Core SignalR with default options. Tests give it one JSON command a line
// on stdin, and it prints one JSON line for each call that it takes.
using System.Collections.Concurrent;
using System.Text.Json;
using Microsoft.AspNetCore.SignalR;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
builder.Services.AddSignalR();
builder.Services.AddSingleton(new Cluster(JsonSerializer.Deserialize<Dictionary<string, string>>(args[0])!));
var app = builder.Build();
app.MapHub<ClusterLinkHub>("/cluster-link/hub");
app.Urls.Add("http://127.0.0.1:0");
await app.StartAsync();
Console.WriteLine($"listening on {app.Urls.First()}/cluster-link/hub");

var cluster = app.Services.GetRequiredService<Cluster>();
var clients = app.Services.GetRequiredService<IHubContext<ClusterLinkHub>>().Clients;
while (Console.ReadLine() is { } line)
{
    var command = JsonSerializer.Deserialize<Command>(line, JsonSerializerOptions.Web)!;
    var node = cluster.Nodes.GetValueOrDefault(command.NodeId ?? "");
    if (command.Name == "refuse") cluster.Refusals[command.Text!] = command.Times;
    if (command.Name == "disconnect") node?.Abort();
    if (command.Name == "push" && node is not null)
        await clients.Client(node.ConnectionId).SendAsync(command.Method!, command.Argument);
    Console.WriteLine("done");
}

record Command(string Name, string? NodeId, string? Method, JsonElement? Argument, string? Text, int Times);
record Link(string? Protocol, string? Version, string? DisplayName);
record Registration(string NodeId, string? NodeType, Link Link);
record Snapshot(string NodeId, Link Link, string ConnectionId, DateTime RegisteredAtUtc, DateTime LastHeartbeatUtc, string Key);
record TaskEvent(string TaskId, string? ContextId, string Kind, string? Message, JsonElement? Data, DateTime? TimestampUtc);
record Outgoing(string ToNodeId, string? CorrelationId, JsonElement Message);
record Envelope(Guid MessageId, string FromNodeId, string ToNodeId, string? CorrelationId, JsonElement Message, DateTime TimestampUtc);
record PayloadEnvelope(Guid Id, string ToNodeId, string? CorrelationId, string PayloadType, JsonElement Payload, DateTime TimestampUtc);

record Cluster(Dictionary<string, string> Keys)
{
    public ConcurrentDictionary<string, HubCallerContext> Nodes { get; } = new();

    /// <summary>How many more calls that contain each text are to be refused.</summary>
    public ConcurrentDictionary<string, int> Refusals { get; } = new();
}

class ClusterLinkHub(Cluster cluster) : Hub
{
    public Snapshot RegisterNode(Registration request)
    {
        var key = Context.GetHttpContext()!.Request.Headers.Authorization.ToString().Replace("Bearer ", "");
        if (cluster.Keys.GetValueOrDefault(request.NodeId) != key) throw new HubException("unknown node or wrong key");
        if (request.Link.Protocol != "dsh") throw new HubException("wrong protocol");
        var call = Screen("registerNode", request);
        if (cluster.Nodes.TryGetValue(request.NodeId, out var older) && older != Context) older.Abort();
        cluster.Nodes[request.NodeId] = Context;
        var snapshot = new Snapshot(request.NodeId, request.Link, Context.ConnectionId, DateTime.UtcNow, DateTime.UtcNow, key);
        Context.Items["snapshot"] = snapshot;
        Console.WriteLine(call);
        return snapshot;
    }

    public Snapshot Heartbeat() => Take("heartbeat", null) with { LastHeartbeatUtc = DateTime.UtcNow };

    public Task ReportTaskEvent(TaskEvent taskEvent)
    {
        Take("reportTaskEvent", taskEvent);
        return Clients.All.SendAsync("taskEventReceived", taskEvent);
    }

    public void ReportPayload(PayloadEnvelope envelope) => Take("reportPayload", envelope);

    public async Task<Envelope> SendA2AMessage(Outgoing request)
    {
        var target = cluster.Nodes.GetValueOrDefault(request.ToNodeId) ?? throw new HubException("the target node is offline");
        var sender = Take("sendA2AMessage", request);
        var envelope = new Envelope(Guid.NewGuid(), sender.NodeId, request.ToNodeId, request.CorrelationId, request.Message, DateTime.UtcNow);
        await Clients.Client(target.ConnectionId).SendAsync("a2aMessageReceived", envelope);
        return envelope;
    }

    public override Task OnDisconnectedAsync(Exception? exception)
    {
        foreach (var node in cluster.Nodes.Where(node => node.Value.ConnectionId == Context.ConnectionId))
            cluster.Nodes.TryRemove(node);
        return Task.CompletedTask;
    }

    Snapshot Take(string method, object? argument)
    {
        var snapshot = Context.Items.TryGetValue("snapshot", out var found) ? (Snapshot)found! : throw new HubException("the node is not registered");
        Console.WriteLine(Screen(method, argument));
        return snapshot;
    }

    string Screen(string method, object? argument)
    {
        var call = JsonSerializer.Serialize(new { method, argument }, JsonSerializerOptions.Web);
        foreach (var (text, times) in cluster.Refusals.Where(refusal => refusal.Value > 0 && call.Contains(refusal.Key)))
        {
            cluster.Refusals[text] = times - 1;
            throw new HubException("refused for the test");
        }
        return call;
    }
}
