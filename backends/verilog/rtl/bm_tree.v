// The sum of COUNT words, modulo 2^RESULT_BITS; or with LARGEST the largest, as unsigned words. Each
// level is registered and only as wide as its values. Latency LEVELS, which may be 0 for one word.
module bm_tree #(
    parameter BITS = 8,
    parameter SIGNED = 0,
    parameter COUNT = 2,
    parameter LARGEST = 0,
    parameter LEVELS = $clog2(COUNT),
    parameter RESULT_BITS = BITS
) (
    input  wire                   clk,
    input  wire                   advance,
    input  wire [COUNT*BITS-1:0]  words,
    output wire [RESULT_BITS-1:0] result
);
    localparam TOP_BITS = BITS + LEVELS < RESULT_BITS ? BITS + LEVELS : RESULT_BITS;

    wire unused_clock = clk && advance;

    genvar l;
    generate
        if (COUNT > 1 << LEVELS || RESULT_BITS < BITS || LARGEST != 0 && RESULT_BITS > BITS)
        begin : impossible
            initial $finish;
        end
        for (l = 0; l <= LEVELS; l = l + 1) begin : level
            localparam NODES = (COUNT - 1 >> l) + 1;
            localparam WIDTH = BITS + l < TOP_BITS ? BITS + l : TOP_BITS;

            wire [NODES*WIDTH-1:0] nodes;

            if (l == 0) begin : leaves
                assign nodes = words;
            end else begin : pairs
                localparam CHILDREN = (COUNT - 1 >> l - 1) + 1;
                localparam NARROW = BITS + l - 1 < TOP_BITS ? BITS + l - 1 : TOP_BITS;
                // A comparison adds one word to the other's inverse, so odd nodes are stored so.
                localparam [2*WIDTH-1:0] ODD = {{WIDTH{LARGEST != 0}}, {WIDTH{1'b0}}};

                wire [2*NODES*NARROW-1:0] children =
                    {{((2*NODES-CHILDREN)*NARROW){1'b0}}, level[l-1].nodes};
                reg [NODES*WIDTH-1:0] nodes_q, nodes_d, stored;
                reg [WIDTH-1:0] left, right;
                reg [WIDTH:0] excess;
                integer n, k;

                always @* begin
                    for (n = 0; n < NODES; n = n + 1) begin
                        left = {{(WIDTH-NARROW){SIGNED != 0 && children[(2*n+1)*NARROW-1]}},
                                children[2*n*NARROW+:NARROW]};
                        right = {{(WIDTH-NARROW){SIGNED != 0 && children[(2*n+2)*NARROW-1]}},
                                 children[(2*n+1)*NARROW+:NARROW]};
                        excess = {1'b0, left} + {1'b0, LARGEST != 0 ? ~right : right};
                        nodes_d[n*WIDTH+:WIDTH] = ODD[n%2*WIDTH+:WIDTH] ^ (
                            2 * n + 1 == CHILDREN ? left :
                            LARGEST == 0 ? excess[WIDTH-1:0] : excess[WIDTH] ? left : right);
                    end
                end
                always @*
                    for (k = 0; k < NODES; k = k + 1)
                        stored[k*WIDTH+:WIDTH] = nodes_q[k*WIDTH+:WIDTH] ^ ODD[k%2*WIDTH+:WIDTH];
                always @(posedge clk) if (advance) nodes_q <= nodes_d;
                assign nodes = stored;
            end
        end
    endgenerate

    assign result = {{(RESULT_BITS-TOP_BITS){SIGNED != 0 && level[LEVELS].nodes[TOP_BITS-1]}},
                     level[LEVELS].nodes};
endmodule
