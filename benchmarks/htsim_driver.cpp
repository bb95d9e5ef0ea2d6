// Carries transfers through htsim's lossless queues, and prints when each one ends, in ps.
//
// Input: line bytes, the PAUSE and resume thresholds; the number of links, and for each its bits a
// second and delay in ps; the number of transfers, and for each its lines, its number of paths, and
// for each path its length and links. A host's transfers take turns by line, as do their paths.
#include <deque>
#include <iostream>
#include <vector>

#include "cbrpacket.h"
#include "pipe.h"
#include "queue_lossless_input.h"
#include "queue_lossless_output.h"

static int line_bytes;

struct Transfer : PacketSink {
    long unsent, unreceived;
    simtime_picosec end_ps = 0;
    std::vector<Route> routes;
    PacketFlow flow{nullptr};
    std::string name = "sink";

    void receivePacket(Packet& packet) override {
        if (!--unreceived) end_ps = EventList::now();
        packet.free();
    }
    const std::string& nodename() override { return name; }
};

// It keeps two lines at its port, so that the port never idles.
struct Host : VirtualQueue {
    LosslessOutputQueue* port;
    std::deque<Transfer*> turns;

    void send() {
        if (turns.empty()) return;
        Transfer* transfer = turns.front();
        turns.pop_front();
        Route& route = transfer->routes[transfer->unsent % transfer->routes.size()];
        if (--transfer->unsent) turns.push_back(transfer);
        port->receivePacket(*CbrPacket::newpkt(transfer->flow, route, 0, line_bytes), this);
    }
    void completedService(Packet&) override { send(); }
};

int main() {
    EventList events;
    size_t count;
    std::cin >> line_bytes >> LosslessInputQueue::_high_threshold;
    std::cin >> LosslessInputQueue::_low_threshold >> count;
    std::vector<Host> hosts(count);
    std::vector<Pipe*> pipes;
    std::vector<LosslessInputQueue*> inputs;
    for (Host& host : hosts) {
        linkspeed_bps rate;
        simtime_picosec delay_ps;
        std::cin >> rate >> delay_ps;
        host.port = new LosslessOutputQueue(rate, 1L << 40, events, nullptr);
        pipes.push_back(new Pipe(delay_ps, events));
        inputs.push_back(new LosslessInputQueue(events, host.port));
    }
    std::cin >> count;
    std::vector<Transfer> transfers(count);
    for (Transfer& transfer : transfers) {
        size_t length, link, first = 0;
        std::cin >> transfer.unsent >> count;
        transfer.unreceived = transfer.unsent;
        transfer.routes.resize(count);
        for (Route& route : transfer.routes) {
            std::cin >> length;
            for (size_t hop = 0; hop < length; hop++) {
                std::cin >> link;
                if (hop) route.push_back(hosts[link].port); else first = link;
                route.push_back(pipes[link]);
                if (hop + 1 < length) route.push_back(inputs[link]);
            }
            route.push_back(&transfer);
        }
        hosts[first].turns.push_back(&transfer);
    }
    for (Host& host : hosts) host.send(), host.send();
    while (events.doNextEvent()) {}
    for (Transfer& transfer : transfers) std::cout << transfer.end_ps << "\n";
}
