// Receives bytes with one start bit, no parity and one stop bit. `valid` is high for one cycle.
module uart_rx #(
    parameter BIT_CYCLES = 5
) (
    input  wire       clk, rst,
    input  wire       line,
    output reg  [7:0] data,
    output reg        valid
);
    localparam WIDTH = $clog2(BIT_CYCLES);
    localparam LAST = BIT_CYCLES - 1, HALF = BIT_CYCLES / 2 - 1;

    reg [1:0] line_q;  // against metastability
    reg [WIDTH-1:0] wait_q;
    reg [3:0] bits_q;  // still to be sampled, with the start and stop bits

    always @(posedge clk) begin
        line_q <= {line_q[0], line};
        valid  <= 1'b0;
        wait_q <= wait_q - 1'b1;
        if (bits_q == 0) begin
            wait_q <= HALF[WIDTH-1:0];
            if (!line_q[1]) bits_q <= 4'd10;
        end else if (wait_q == 0) begin
            wait_q <= LAST[WIDTH-1:0];
            bits_q <= bits_q - 1'b1;
            if (bits_q == 1) valid <= line_q[1];
            else data <= {line_q[1], data[7:1]};
        end
        if (rst) {bits_q, valid} <= 0;
    end
endmodule
