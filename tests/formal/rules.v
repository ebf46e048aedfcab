// Surrounds a stream module with every lawful source and sink, and says which rule it has broken.
// The free_ inputs may be anything in any cycle, and so may every register before the first reset.
//
// A module turns each group of TAKES[i] beats on input i into GIVES[j] beats on output j; the lists
// have 8 bits a way. prove.py puts the ports together, and docs/verilog.md states the rules.
module rules #(
    parameter S_WAYS = 1, S_BITS = 1,  // the bits are those of all ways together
    parameter M_WAYS = 1, M_BITS = 1,
    parameter [8*S_WAYS-1:0] TAKES = 0,  // 0 if beats are not counted
    parameter [8*M_WAYS-1:0] GIVES = 0,
    parameter PATIENCE = 7,  // cycles that it may work with no beat in or out
    parameter COPIES = 0,    // the first output is the first input
    parameter HAS_INPUT = 1,
    parameter HAS_LAST = 0
) (
    input  wire              clk,
    input  wire              free_rst, free_watch,
    input  wire [S_WAYS-1:0] free_valid,
    input  wire [S_BITS-1:0] free_data,
    output wire              rst,
    output wire [S_BITS-1:0] s_data,
    output wire [S_WAYS-1:0] s_valid,
    input  wire [S_WAYS-1:0] s_ready,
    input  wire [M_BITS-1:0] m_data,
    input  wire [M_WAYS-1:0] m_valid, m_ready,
    input  wire              m_last,
    output wire              breaks_reset, breaks_hold, breaks_made, breaks_lost, breaks_moves,
    output wire              breaks_copy, breaks_last
);
    localparam S = S_BITS / S_WAYS, M = M_BITS / M_WAYS;
    localparam COUNT_BITS = 4;
    localparam COUNTS = TAKES != 0;

    reg begun_q = 1'b0;
    reg rst_q;

    assign rst = free_rst || !begun_q;
    always @(posedge clk) {begun_q, rst_q} <= {1'b1, rst};

    wire [S_WAYS-1:0] takes = s_valid & s_ready;
    wire [M_WAYS-1:0] gives = m_valid & m_ready;

    // Beats are counted from the start of the oldest group that is not yet all in and all out.
    wire [S_WAYS-1:0] has_begun, is_in, overruns;
    wire [M_WAYS-1:0] has_given, is_out, slips;
    wire closes = &is_in && &is_out;

    genvar i;
    generate
        for (i = 0; i < S_WAYS; i = i + 1) begin : source
            reg waits_q;
            reg [S-1:0] data_q;
            reg [COUNT_BITS-1:0] count_q;
            wire [COUNT_BITS-1:0] count = count_q + takes[i];

            assign s_valid[i] = waits_q || free_valid[i];
            assign s_data[i*S+:S] = waits_q ? data_q : free_data[i*S+:S];
            assign has_begun[i] = count_q != 0 || s_valid[i];
            assign is_in[i] = count >= TAKES[8*i+:8];
            assign overruns[i] = &count_q;

            always @(posedge clk) begin
                waits_q <= !rst && s_valid[i] && !s_ready[i];
                data_q  <= s_data[i*S+:S];
                count_q <= rst ? 0 : closes ? count - TAKES[8*i+:8] : count;
            end
        end
        for (i = 0; i < M_WAYS; i = i + 1) begin : sink
            reg waits_q;
            reg [M:0] beat_q;
            reg [COUNT_BITS-1:0] count_q;
            wire [COUNT_BITS-1:0] count = count_q + gives[i];
            wire [M:0] beat = {m_last, m_data[i*M+:M]};

            assign slips[i] = waits_q && !(m_valid[i] && beat == beat_q);
            assign has_given[i] = count_q != 0 || m_valid[i];
            assign is_out[i] = count >= GIVES[8*i+:8];

            always @(posedge clk) begin
                waits_q <= !rst && m_valid[i] && !m_ready[i];
                beat_q  <= beat;
                count_q <= rst ? 0 : closes ? count - GIVES[8*i+:8] : count;
            end
        end
    endgenerate

    // For how long nothing has moved though every sink was ready; and every source offering, too.
    reg [PATIENCE:0] idle_q, stuck_q;
    wire idle = !rst && &m_ready && !takes && !gives;

    always @(posedge clk) begin
        idle_q  <= idle ? {idle_q, 1'b1} : 0;
        stuck_q <= idle && &s_valid ? {stuck_q, 1'b1} : 0;
    end

    // Any one beat, and how many are still ahead of it.
    reg watches_q;
    reg [S-1:0] watched_q;
    reg [COUNT_BITS-1:0] ahead_q;

    always @(posedge clk) begin
        if (!watches_q) begin
            watches_q <= free_watch && takes[0] && source[0].count_q + 1'b1 != sink[0].count;
            watched_q <= s_data[S-1:0];
            ahead_q   <= source[0].count_q - sink[0].count;
        end else if (gives[0]) begin
            watches_q <= ahead_q != 0;
            ahead_q   <= ahead_q - 1'b1;
        end
        if (rst) watches_q <= 1'b0;
    end

    assign breaks_reset = begun_q && HAS_INPUT && rst_q && |m_valid;
    assign breaks_hold = begun_q && |slips;
    assign breaks_made = begun_q && COUNTS && !has_begun && |has_given;
    assign breaks_lost = begun_q && COUNTS && (|overruns || idle && &idle_q && &is_in);
    assign breaks_moves = begun_q && COUNTS && &stuck_q;
    assign breaks_copy = begun_q && COPIES && watches_q && ahead_q == 0 && m_valid[0] &&
                         m_data[M-1:0] != watched_q;
    assign breaks_last = begun_q && HAS_LAST && COUNTS && m_valid[0] &&
                         m_last != (sink[0].count_q == GIVES[7:0] - 1);
endmodule
