// Sends a stream of bytes with one start bit, no parity and one stop bit.
module uart_tx #(
    parameter BIT_CYCLES = 5
) (
    input  wire       clk, rst,
    input  wire [7:0] data,
    input  wire       valid,
    output reg        ready,
    output wire       line
);
    localparam WIDTH = $clog2(BIT_CYCLES);
    localparam LAST = BIT_CYCLES - 1;

    reg [8:0] low_q = 0;  // inverted, so that the line is idle from power-up
    reg [WIDTH-1:0] wait_q;
    reg [3:0] bits_q;

    assign line = !low_q[0];

    always @(posedge clk) begin
        wait_q <= wait_q - 1'b1;
        if (ready) begin
            wait_q <= LAST[WIDTH-1:0];
            bits_q <= 4'd9;
            if (valid) {ready, low_q} <= {1'b0, ~data, 1'b1};
        end else if (wait_q == 0) begin
            wait_q <= LAST[WIDTH-1:0];
            bits_q <= bits_q - 1'b1;
            low_q  <= low_q >> 1;
            ready  <= bits_q == 0;
        end
        if (rst) {ready, low_q} <= {1'b1, 9'b0};
    end
endmodule
