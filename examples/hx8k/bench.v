// Talks to the synthesised board through its UART pins, with no pause between images, and checks each
// byte of the answers against bmcc's interpreter. The last line printed is PASS or FAIL.
module bench;
    localparam IMAGES = 4, PIXELS = 784, SCORES = 10;
    localparam HALF_CYCLE = 50, BIT = 505;  // the host's clock is 1% slow

    reg clk = 0, rx = 1;
    wire tx;
    wire [7:0] leds;
    reg [7:0] pixels[0:64*PIXELS-1];
    reg signed [15:0] scores[0:64*SCORES-1];
    integer errors = 0;

    board dut (.clk_12mhz(clk), .rx(rx), .tx(tx), .leds(leds));

    always #HALF_CYCLE clk = !clk;

    initial begin : host_sends
        integer i, k;
        reg [9:0] frame;
        $readmemh("digits_tb_inputs.mem", pixels);
        $readmemh("digits_tb_expected.mem", scores);
        #(10 * BIT + 1);
        for (i = 0; i < IMAGES * PIXELS; i = i + 1) begin
            frame = {1'b1, pixels[i], 1'b0};
            for (k = 0; k < 10; k = k + 1) begin
                rx = frame[k];
                #BIT;
            end
        end
        #(10 * PIXELS * BIT) $display("no answer came\nFAIL");
        $finish;
    end

    task expect_byte(input [7:0] wanted);
        integer k;
        reg [9:0] frame;
        begin
            @(negedge tx) #(BIT / 2) frame[0] = tx;
            for (k = 1; k < 10; k = k + 1) #BIT frame[k] = tx;
            if (frame !== {1'b1, wanted, 1'b0}) errors = errors + 1;
        end
    endtask

    initial begin : host_reads
        integer image, i, best;
        #BIT;
        for (image = 0; image < IMAGES; image = image + 1) begin
            best = 0;
            for (i = 0; i < SCORES; i = i + 1) begin
                expect_byte(scores[image*SCORES+i][7:0]);
                expect_byte(scores[image*SCORES+i][15:8]);
                if (scores[image*SCORES+i] > scores[image*SCORES+best]) best = i;
            end
            expect_byte("0" + best[7:0]);
            if (leds[7] || leds[3:0] !== best[3:0]) errors = errors + 1;
        end
        $display("%0d images, %0d errors\n%0s", IMAGES, errors, errors == 0 ? "PASS" : "FAIL");
        $finish;
    end
endmodule

// Yosys has no model of the PLL, so the bench gives the fast clock itself.
module pll_stand_in #(
    parameter FEEDBACK_PATH = "", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0
) (
    input  wire REFERENCECLK, RESETB, BYPASS,
    output wire PLLOUTGLOBAL, LOCK
);
    assign {PLLOUTGLOBAL, LOCK} = {REFERENCECLK, 1'b1};
endmodule
